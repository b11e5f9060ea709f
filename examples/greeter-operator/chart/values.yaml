image: example.com/greeter
