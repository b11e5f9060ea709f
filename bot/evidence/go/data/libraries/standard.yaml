# Functions of Go's own library that give back what they are given.
- library: slices
  rows:
    - {of: "~", call: [Clone, Collect, Values, DeleteFunc, CompactFunc, Compact, Sorted, SortedFunc], same: 0}
- library: maps
  rows:
    - {of: "~", call: [Clone, Values], same: 0}
- library: reflect
  rows:
    - {of: "~", call: [TypeOf, ValueOf, New, Indirect], same: 0, returns: reflected}
    - {of: reflected, call: [Elem, Type, Interface, Addr], same: receiver, returns: reflected}
    - {of: reflected, call: "*"}
