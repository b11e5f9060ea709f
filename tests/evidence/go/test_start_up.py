"""The many ways in which programs read a flag, a variable, a feature gate or a subcommand, and handle a refusal."""

import pytest

from tests.evidence.go.test_gates import ALWAYS, CLUSTERS, DONE, FLAG, GATES, JOB, OFF, RESOURCES, UNTRACED, when

SWITCHED = f"if r.On {{ {JOB} }}"
LIST = '*pflag.StringSlice("do", nil, "")'
HELPERS = """
func boolean(name string, fallback bool) bool {
    value, err := strconv.ParseBool(os.Getenv(name)); if err != nil { return fallback }; return value }
func has(items []string, want string) bool { for _, x := range items { if x == want { return true } }; return false }
var shared atomic.Bool
"""
MODE = 'c := &cobra.Command{}; c.Flags().String("mode", "pods", "")'


@pytest.mark.parametrize(
    ("start", "off", "on"),
    [
        ('r.On = *flag.Int("n", 1, "") > 1', "", "--n=2"),
        ('r.On = *flag.Int("n", -1, "") >= 0', "", "--n=0"),
        ('r.On = 0 < *flag.Int("n", 0, "")', "--n=-1", "--n=2"),
        ('r.On = *flag.Float64("rate", 0.0, "") > 0', "", "--rate=0.5"),
        ('r.On = *flag.Duration("every", 5*time.Minute, "") > 0', "--every=0m", ""),
        ('r.On = *flag.Duration("every", 0*time.Minute, "") != 0', "", "--every=1h30m"),
        (f'r.On = slices.Contains({LIST}, "jobs")', "--do=pods", "--do=jobs --do=pods"),
        ('r.On = slices.Contains(*pflag.StringSlice("do", []string{"pods", "jobs"}, ""), "jobs")', "--do=pods", ""),
        (f'r.On = has({LIST}, "jobs")', "--do=pods", "--do=pods,jobs"),
        (f'r.On = !has({LIST}, "jobs")', "--do=pods,jobs", "--do=pods"),
        ('r.On = has(strings.Split(os.Getenv("DO"), ","), "jobs")', "DO=cronjobs", "DO=jobs,pods"),
        ('r.On = strings.HasPrefix(*flag.String("do", "", ""), "job")', "--do=cronjobs", "--do=jobs"),
        ('r.On = strings.ToUpper(os.Getenv("JOBS")) == "ON"', "JOBS=off", "JOBS=on"),
        ('r.On = cmp.Or(os.Getenv("JOBS"), "yes") == "yes"', "JOBS=no", ""),
        ('r.On = boolean("JOBS", true); boolean("PODS", false)', "JOBS=false", "JOBS=perhaps"),
        ('r.On, _ = kubeenv.GetBool("JOBS", true)', "JOBS=false", ""),
        (f'{MODE}; r.On = c.Flags().Changed("mode")', "", "--mode=pods"),
        (f'{MODE}; r.On = c.Flag("mode").Value.String() == "jobs"', "", "--mode=jobs"),
        ('_ = &cli.StringFlag{Name: "mode", Value: "a"}; var c *cli.Context; r.On = c.IsSet("mode")', "", "--mode=a"),
        ('flag.BoolVar(&r.On, "jobs", false, ""); flag.BoolVar(&r.On, "batch", false, "")', "", "--batch"),
        ("r.On = *kingpin.Flag(`jobs`, ``).Short('j').Bool()", "-k", "-j"),
        ('a := kingpin.New("my-op", ""); a.DefaultEnvars(); a.Flag("jobs", "").BoolVar(&r.On)', "", "MY_OP_JOBS=1"),
        ('kingpin.Flag("jobs", "").Default(strconv.FormatBool(true)).BoolVar(&r.On)', "--no-jobs", ""),
        ('flag.BoolFunc("jobs", "", func(string) error { r.On = true; return nil })', "", "--jobs"),
        ('var p *bool; if *flag.Bool("a", false, "") { p = ptr.To(false) }; r.On = ptr.Deref(p, true)', "--a", ""),
        ('shared.Store(*flag.Bool("jobs", false, "")); r.On = shared.Load()', "", "--jobs"),
    ],
)
def test_numbers_lists_and_helpers_keep_a_value_traced(start, off, on):
    assert (when(SWITCHED, start, HELPERS, off), when(SWITCHED, start, HELPERS, on)) == (OFF, ALWAYS)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('viper.GetBool("jobs")', UNTRACED),
        ('os.Getenv(key.Name) != ""', UNTRACED),
        ("kit.Gates.Enabled(kit.Jobs)", UNTRACED),
        ('kit.Enabled("jobs")', UNTRACED),
        ("options.Jobs", UNTRACED),
        ("once()", UNTRACED),
        ("time.Duration(*seconds)*time.Second > 0", UNTRACED),
        ("kit.Busy(key)", ALWAYS),
        ('slices.Index(nil, "a") < 0', ALWAYS),
        ("len(key.Name)*2 > 8", ALWAYS),
        ("time.Now().IsZero()", ALWAYS),
    ],
)
def test_a_setting_that_is_read_while_serving_is_no_data(test, expected):
    items = 'var options kit.Options; var once = sync.OnceValue(kit.Read); var seconds = flag.Int("seconds", 0, "")'
    assert when(f"if {test} {{ {JOB} }}", items=items) is expected


def test_a_loop_over_a_list_that_only_a_flag_fills():
    body, start = f"for range kinds {{ {JOB} }}", f'{FLAG}; if r.On {{ kinds = append(kinds, "jobs") }}'
    assert [when(body, start, "var kinds []string", told) for told in ("", "--jobs")] == [OFF, ALWAYS]


def test_an_atomic_that_changes_while_serving_is_data():
    assert when(f"if shared.Load() {{ {JOB} }}; shared.Store(true)", "shared.Store(false)", HELPERS) is ALWAYS


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        ("--kinds=Pods,Jobs KIND=Jobs", OFF),
        ("--feature-gates=AllBeta=true", OFF),
        ("--feature-gates=AllAlpha=true", ALWAYS),
        ("--feature-gates=AllAlpha=true,Jobs=false", OFF),
        ("--feature-gates=Pods,Jobs", ALWAYS),
    ],
)
def test_what_switches_a_feature_gate(told, expected):
    gates = GATES.replace("false", "false, PreRelease: featuregate.Alpha")
    assert when(SWITCHED, "r.On = enabled(Jobs)", gates, told) is expected


ROOT = 'root := &cobra.Command{}; root.PersistentFlags().String("kind", "", "")'
PARENT = ROOT + '; c := &cobra.Command{Use: "jobs", %s: func() { run(r) }}; root.AddCommand(c)'
CHILD = '; c.AddCommand(&cobra.Command{Use: "list"})'


@pytest.mark.parametrize(
    ("start", "off", "on"),
    [
        (PARENT % "Run", "pods --kind jobs", "--kind pods jobs"),
        (PARENT % "Run" + CHILD, "jobs list", "jobs"),
        (PARENT % "PersistentPreRun" + CHILD, "pods", "jobs list"),
        ('flag.Int("v", 0, ""); if flag.Arg(0) == "jobs" { run(r) }', "pods jobs", "--v 2 jobs"),
        ('if args := flag.Args(); len(args) > 0 && args[0] == "jobs" { run(r) }', "pods", "jobs"),
        ('if len(os.Args) > 1 && os.Args[1] == "jobs" { run(r) }', "", "jobs"),
        ("if len(os.Args) >= 2 { return }; run(r)", "version", ""),
        ('kingpin.Command("jobs", ""); switch kingpin.Parse() { case "jobs": run(r) }', "pods", "jobs"),
        ('kingpin.Command("jobs", "").Action(func() { run(r) })', "pods", "jobs"),
        ('kingpin.Command("pods", ""); kingpin.Command("jobs", "").Default().Action(func() { run(r) })', "pods", ""),
    ],
)
def test_which_word_names_the_subcommand(start, off, on):
    assert (when(start=start, told=off), when(start=start, told=on)) == (OFF, ALWAYS)


def test_the_root_commands_persistent_code_runs_for_each_subcommand():
    start = 'c := &cobra.Command{PersistentPreRun: func() { run(r) }}; c.AddCommand(&cobra.Command{Use: "pods"})'
    assert when(start=start, told="pods") is ALWAYS


DELETE = "r.Delete(ctx, widget)"
FAILED = "return ctrl.Result{}, err"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"if err := {DELETE}; err != nil {{ if !errors.IsForbidden(err) {{ {FAILED} }} }}; {JOB}", ALWAYS),
        (f"if err := {DELETE}; err != nil {{ if !errors.IsForbidden(err) {{ {DONE} }} }}; {JOB}", ALWAYS),
        (f"if err := {DELETE}; err != nil && !errors.IsForbidden(err) {{ {DONE} }}; {JOB}", ALWAYS),
        (f"if err := {DELETE}; errors.IsForbidden(err) {{ {FAILED} }}; {JOB}", ALWAYS),
        (f"if err := {DELETE}; err != nil {{ if errors.IsForbidden(err) {{ {DONE} }}; {FAILED} }}; {JOB}", CLUSTERS),
        (f"var err error; if kit.A() {{ err = {JOB} }} else {{ err = {DELETE} }}; errors.IsForbidden(err)", CLUSTERS),
        (f"err := {JOB}; if kit.A() {{ err = {DELETE}; errors.IsForbidden(err) }}", ALWAYS),
        (f"err := retry.OnError(a, b, func() error {{ return {JOB} }}); errors.IsForbidden(err)", CLUSTERS),
        (f"err := retry.OnError(a, b, func() error {{ {JOB}; return {DELETE} }}); errors.IsForbidden(err)", ALWAYS),
    ],
)
def test_a_refusal_excuses_its_own_call_and_no_later_one(body, expected):
    assert when(body, FLAG) is expected


@pytest.mark.parametrize(("metadata", "expected"), [("", UNTRACED), ("metav1.ObjectMeta;", RESOURCES)])
def test_a_kind_with_no_metadata_is_a_configuration_file(metadata, expected):
    items = f'type Args struct {{ metav1.TypeMeta; {metadata} Jobs bool `json:"jobs"` }}'
    assert when(f"if kit.Object(ctx).(*Args).Jobs {{ {JOB} }}", items=items) is expected


@pytest.mark.parametrize(("copy", "expected"), [("c.Jobs = widget.Spec.Exposed", RESOURCES), ("c.Jobs = true", ALWAYS)])
def test_a_decoded_field_is_as_open_as_what_is_copied_into_it(copy, expected):
    body = f"c := kit.Fetch(ctx).(*settings); {copy}; if c.Jobs {{ {JOB} }}"
    assert when(body, items='type settings struct { Jobs bool `name:"jobs"` }') is expected


@pytest.mark.parametrize(
    ("call", "expected"), [("_, err := r.RESTMapper().RESTMapping(kind)", CLUSTERS), (f"err := {DELETE}", ALWAYS)]
)
def test_an_error_keeps_its_source_in_a_helper(call, expected):
    items = "func absent(err error) bool { return errors.IsNotFound(err) }"
    assert when(f"{call}; if absent(err) {{ {DONE} }}; {JOB}", items=items) is expected


def test_a_copy_gets_to_a_shared_helper_when_its_original_does():
    items = "func send(r client.Client, o client.Object) { c := o.DeepCopyObject().(client.Object); r.Create(nil, c) }"
    body = "job := &batchv1.Job{}; send(r, &corev1.Pod{}); if r.On { send(r, job) }"
    assert [when(body, FLAG, items, told) for told in ("", "--jobs")] == [OFF, ALWAYS]
