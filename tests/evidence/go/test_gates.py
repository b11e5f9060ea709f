"""When a request is sent goes by where each condition's value comes from, and by what the container is told."""

import pytest

from bot.model.rbac import Container
from bot.model.sending import When
from bot.model.words import Told, Word
from bot.usage.deciding import Decider
from tests.evidence.go.module import operator
from tests.evidence.repository import program_of

JOB = "r.Create(ctx, &batchv1.Job{})"
DONE = "return ctrl.Result{}, nil"
LIBRARIES = """import (
	"flag"; "fmt"; "slices"; "strconv"; "strings"; "github.com/spf13/pflag"; "github.com/alecthomas/kingpin/v2"
	"github.com/urfave/cli/v2"; "k8s.io/component-base/featuregate"; authv1 "k8s.io/api/authorization/v1"
	"cmp"; "sync"
	"sync/atomic"; "time"; "github.com/spf13/viper"; kubeenv "k8s.io/utils/env"; "k8s.io/client-go/util/retry"
"""
ALWAYS, RESOURCES, UNTRACED = When.ALWAYS, When.SOME_RESOURCES, When.UNTRACED
CLUSTERS, OFF = When.SOME_CLUSTERS, When.NOT_PASSED


def when(body="", start="", items="", told=""):
    """When Jobs are created. `told` holds arguments and `NAME=value` variables. `r.On` is a field to fill."""
    files = operator(body, items + "\nfunc run(r client.Client) { r.Create(nil, &batchv1.Job{}) }", start)
    files["cmd/main.go"] = files["cmd/main.go"].replace("import (", LIBRARIES).replace("OnOpenShift", "On")
    variables = tuple((word.split("=")[0], Word(word.split("=")[1])) for word in told.split() if word[0].isupper())
    arguments = tuple(Word(word) for word in told.split() if not word[0].isupper())
    decider = Decider(Container("main", "", told=Told(arguments, variables)))
    needs = [need for need in program_of(files).needs if (need.resource, need.verb) == ("jobs", "create")]
    assert needs, "the request for Jobs was not found"
    sendings = [decider.sending(need.gate) for need in needs if not need.optional]
    return min((sending.when for sending in sendings if sending), default=None)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (JOB, ALWAYS),
        (f"if err := r.Get(ctx, key, widget); errors.IsNotFound(err) {{ {JOB} }}", ALWAYS),
        (f"if err := r.Get(ctx, key, widget); err != nil {{ return ctrl.Result{{}}, err }}; {JOB}", ALWAYS),
        (f"enabled := len(key.Name) > 0; if enabled {{ {JOB} }}", ALWAYS),
        (f'if widget.Annotations["feature-flag"] == "on" {{ {JOB} }}', ALWAYS),
        (f"var pods corev1.PodList; for _, p := range pods.Items {{ if p.Spec.HostPID {{ {JOB} }} }}", ALWAYS),
        (f"n := 0; for range widget.Labels {{ n++ }}; if n > 0 {{ {JOB} }}", ALWAYS),
        (f'switch key.Name {{ case "0": {JOB}; {"; ".join(f"case `{n}`: print()" for n in range(1, 12))} }}', ALWAYS),
        (f"if widget.Spec.Exposed {{ {JOB} }}", RESOURCES),
        (f"if !widget.Spec.Exposed {{ {DONE} }}; {JOB}", RESOURCES),
        (f'if strings.HasPrefix(widget.Spec.Kind, "a") {{ {JOB} }}', RESOURCES),
        (f'if !widget.Spec.Exposed {{ return ctrl.Result{{}}, fmt.Errorf("no") }}; {JOB}', ALWAYS),
        (f"if widget.Spec.Exposed {{ print() }}; {JOB}", ALWAYS),
        (f"const never = false; if never {{ {JOB} }}", None),
    ],
)
def test_errors_and_objects_are_no_switch_but_a_field_of_the_resource_is(body, expected):
    assert when(body) is expected


FLAG = 'r.On = *flag.Bool("jobs", false, "")'


@pytest.mark.parametrize(
    "body",
    [
        f"if r.On {{ {JOB} }}",
        f"if !r.On {{ print() }} else {{ {JOB} }}",
        f"if !r.On {{ {DONE} }}; {JOB}",
        f'if key.Name != "" {{ if !r.On {{ {DONE} }}; {JOB} }}',
        f"for range widget.Labels {{ if !r.On {{ continue }}; {JOB} }}",
        f"switch {{ case !r.On: print(); default: {JOB} }}",
        f"wanted := false; if r.On {{ wanted = true }}; if wanted {{ {JOB} }}",
        f"wanted := true; if !r.On {{ wanted = false }}; if wanted {{ {JOB} }}",
        f"_ = r.On && {JOB} == nil",
        "if r.On { run(r.Client) }",
        f"later := func() {{ {JOB} }}; if r.On {{ later() }}",
        "var l []client.Object; if r.On { l = append(l, &batchv1.Job{}) }; r.Create(ctx, l[0])",
    ],
)
def test_each_way_to_put_code_behind_a_flag(body):
    assert (when(body, FLAG), when(body, FLAG, told="--jobs")) == (OFF, ALWAYS)


GATES = """const Jobs featuregate.Feature = "Jobs"
var gates = featuregate.NewFeatureGate()
var known = map[featuregate.Feature]featuregate.FeatureSpec{Jobs: {Default: false}}
func enabled(name featuregate.Feature) bool { return gates.Enabled(name) }"""
GETENV = "func env(name, or string) string { if v, ok := os.LookupEnv(name); ok { return v }; return or }"


@pytest.mark.parametrize(
    ("start", "items", "off", "on"),
    [
        (FLAG, "", "--jobs=false", "-jobs"),
        (FLAG, "", "--jobs --jobs=0", "--jobs=True"),
        ('flag.BoolVar(&r.On, "jobs", true, "")', "", "--jobs=false", ""),
        ('r.On = true; flag.BoolVar(&r.On, "jobs", r.On, "")', "", "--jobs=false", ""),
        ('pflag.BoolVarP(&r.On, "jobs", "j", false, "")', "", "--jobs-too", "-j"),
        ('r.On = *flag.String("mode", "pods", "") == "jobs"', "", "--mode=all", "--mode jobs"),
        ('r.On = strings.Contains(*flag.String("parts", "", ""), "jobs")', "", "--parts=pods", "--parts=pods,jobs"),
        ('r.On = strings.EqualFold(os.Getenv("JOBS"), "Yes")', "", "JOBS=no", "JOBS=YES"),
        ('r.On = strings.ToLower(os.Getenv("JOBS")) == "true"', "", "JOBS=False", "JOBS=True"),
        ('_, r.On = os.LookupEnv("JOBS")', "", "", "JOBS=false"),
        ('r.On = slices.Contains(*pflag.StringSlice("do", nil, ""), "jobs")', "", "--do=cronjobs", "--do=pods,jobs"),
        ('r.On = *flag.Int("workers", 0, "") > 0', "", "--workers=0", "--workers=2"),
        (
            'c := &cobra.Command{}; c.Flags().Bool("jobs", false, ""); r.On, _ = c.Flags().GetBool("jobs")',
            "",
            "",
            "--jobs",
        ),
        ('r.On = *kingpin.Flag("jobs", "").Default("true").Bool()', "", "--no-jobs", ""),
        ('kingpin.Flag("jobs", "").Envar("JOBS").BoolVar(&r.On)', "", "", "JOBS=true"),
        ('_ = &cli.BoolFlag{Name: "jobs", EnvVars: []string{"JOBS"}, Destination: &r.On}', "", "", "JOBS=1"),
        ('_ = &cli.BoolFlag{Name: "jobs"}; var c *cli.Context; r.On = c.Bool("jobs")', "", "", "--jobs"),
        ('r.On = os.Getenv("JOBS") != "false"', "", "JOBS=false", ""),
        ('r.On, _ = strconv.ParseBool(os.Getenv("JOBS"))', "", "JOBS=False", "JOBS=true"),
        ('r.On = env("JOBS", "no") == "yes"; env("OTHER", "yes")', GETENV, "", "JOBS=yes"),
        (FLAG, "", "--jobs=$(J) J=false", "--jobs=$(J) J=true"),
        ("r.On = enabled(Jobs)", GATES, "--feature-gates=MoreJobs=true", "--feature-gates=A=false,Jobs=true"),
    ],
)
def test_a_default_is_set_against_what_the_container_is_told(start, items, off, on):
    body = f"if r.On {{ {JOB} }}"
    assert (when(body, start, items, off), when(body, start, items, on)) == (OFF, ALWAYS)


@pytest.mark.parametrize(
    "start",
    [
        'root := &cobra.Command{}; root.AddCommand(&cobra.Command{Use: "jobs [name]", Run: func() { run(r) }})',
        'root, c := &cobra.Command{}, &cobra.Command{Use: "jobs"}; c.RunE = func() { run(r) }; root.AddCommand(c)',
        '_ = &cli.App{Commands: []*cli.Command{{Name: "jobs", Action: func() { run(r) }}}}',
        'c := kingpin.Command("jobs", ""); switch kingpin.Parse() { case c.FullCommand(): run(r) }',
        'switch os.Args[1] { case "jobs": run(r) }',
    ],
)
def test_a_subcommand(start):
    assert (when(start=start, told="pods"), when(start=start, told="jobs")) == (OFF, ALWAYS)


def test_the_root_command_runs_unless_another_is_named():
    start = 'root := &cobra.Command{Use: "op", Run: func() { run(r) }}; root.AddCommand(&cobra.Command{Use: "version"})'
    assert (when(start=start), when(start=start, told="version")) == (ALWAYS, OFF)


JOBS = f"""type Jobs struct {{ client.Client }}
func (r *Jobs) Reconcile(ctx context.Context) {{ {JOB} }}
func (r *Jobs) Setup(mgr ctrl.Manager) {{ ctrl.NewControllerManagedBy(mgr).Complete(r) }}"""


@pytest.mark.parametrize("start", ["if r.On { _ = &Jobs{} }", "j := &Jobs{}; if r.On { j.Setup(mgr) }"])
def test_a_reconciler_runs_once_it_is_set_up(start):
    assert [when(start=f"{FLAG}; {start}", items=JOBS, told=told) for told in ("", "--jobs")] == [OFF, ALWAYS]


@pytest.mark.parametrize(
    ("start", "items"),
    [
        ("r.On = kit.Wanted()", ""),
        ("kit.Fill(&r.On)", ""),
        ("var c file; kit.Load(&c); r.On = c.Jobs", 'type file struct { Jobs bool `json:"jobs"` }'),
        ('r.On = known["jobs"]', 'var known = map[string]bool{"jobs": false}'),
        ('r.On = kit.Matches(*flag.String("parts", "", ""), "jobs")', ""),
    ],
)
def test_a_value_that_is_not_traced_is_undecided(start, items):
    assert when(f"if r.On {{ {JOB} }}", start, items) is UNTRACED


SERVED = """func served(cs kubernetes.Interface) bool {
    _, err := cs.Discovery().ServerResourcesForGroupVersion("batch/v1"); return err == nil }"""
LISTS = "_, err := cs.CoreV1().Nodes().List(ctx, metav1.ListOptions{})"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"if served(cs) {{ {JOB} }}", CLUSTERS),
        (f"served(cs); {JOB}", ALWAYS),
        (f"if _, err := r.RESTMapper().RESTMapping(kind); err == nil {{ {JOB} }}", CLUSTERS),
        (f"if _, err := r.RESTMapper().RESTMapping(kind); err != nil {{ return ctrl.Result{{}}, err }}; {JOB}", ALWAYS),
        (
            f"may := &authv1.SelfSubjectAccessReview{{}}; r.Create(ctx, may); if may.Status.Allowed {{ {JOB} }}",
            CLUSTERS,
        ),
        (f"if err := {JOB}; errors.IsForbidden(err) {{ print() }}", CLUSTERS),
        (f"{LISTS}; if errors.IsForbidden(err) {{ print() }}; err = {JOB}", ALWAYS),
        (f"err := {JOB}; err = r.Delete(ctx, widget); errors.IsForbidden(err)", ALWAYS),
        (f"{LISTS}; if errors.IsForbidden(err) {{ {DONE} }}; {JOB}", CLUSTERS),
    ],
)
def test_discovery_and_refusals_excuse_only_what_they_guard(body, expected):
    assert when(body, items=SERVED) is expected


def test_a_type_that_is_only_named_is_not_made():
    items = f"{JOBS}\nfunc keep(j *Jobs) {{ var other *Jobs; other = j }}"
    start = f"{FLAG}; var j *Jobs; if r.On {{ j = &Jobs{{}} }}; keep(j)"
    assert [when(start=start, items=items, told=told) for told in ("", "--jobs")] == [OFF, ALWAYS]


def test_a_first_use_that_starts_a_worker_is_no_switch():
    items = "var worker *Reconciler\nfunc once(r *Reconciler) { if worker == nil { worker = r; go run(r) } }"
    assert when(start="once(r)", items=items) is ALWAYS


@pytest.mark.parametrize(("decoding", "expected"), [("print(c)", None), ("kit.Load(c)", UNTRACED)])
def test_a_field_that_a_literal_leaves_out_is_zero_unless_a_library_may_fill_it(decoding, expected):
    start = f"c := &options{{Pods: true}}; {decoding}; if c.Jobs {{ run(r) }}"
    assert when(start=start, items="type options struct { Pods, Jobs bool }") is expected


def test_a_field_of_the_resource_that_is_compared_with_a_start_up_value_is_still_the_users():
    assert when(f"if widget.Spec.Kind == driver {{ {JOB} }}", items="var driver = kit.Name()") is RESOURCES


def test_a_field_that_is_never_decoded_is_not_the_users():
    items = 'type Gizmo struct { metav1.TypeMeta; metav1.ObjectMeta; Broken bool `json:"-"`; Loud bool }'
    found = [when(f"g := &Gizmo{{}}; if g.{name} {{ {JOB} }}", items=items) for name in ("Broken", "Loud")]
    assert found == [ALWAYS, RESOURCES]


def test_the_flag_of_kubernetes_own_leader_election_options():
    start = "c := kit.Election{LeaderElect: false}; kit.BindLeaderElectionFlags(&c, nil); if c.LeaderElect { run(r) }"
    assert [when(start=start, told=told) for told in ("", "--leader-elect")] == [OFF, ALWAYS]


def test_each_function_of_a_list_is_called():
    items = "func pod() client.Object { return &corev1.Pod{} }\nfunc job() client.Object { return &batchv1.Job{} }"
    assert when("for _, f := range []func() client.Object{pod, job} { r.Create(ctx, f()) }", items=items) is ALWAYS


@pytest.mark.parametrize(("call", "expected"), [("send(r, o)", ALWAYS), ("if marked(o) { send(r, o) }", None)])
def test_kinds_that_share_a_helper_may_each_take_another_branch(call, expected):
    items = f"""func send(r client.Client, o client.Object, options ...client.CreateOption) {{ r.Create(nil, o) }}
func marked(o client.Object) bool {{ return o.GetLabels()["a"] == "b" }}
func apply(r client.Client, o client.Object) {{ {call} }}"""
    assert when("apply(r, &batchv1.Job{}); apply(r, &corev1.Pod{})", items=items) is expected


def test_subcommands_that_share_a_name_are_told_apart_by_their_parents():
    start = """root, jobs, pods := &cobra.Command{}, &cobra.Command{Use: "jobs"}, &cobra.Command{Use: "pods"}
    jobs.AddCommand(&cobra.Command{Use: "start", Run: func() { run(r) }})
    pods.AddCommand(&cobra.Command{Use: "start"}); root.AddCommand(jobs, pods)"""
    assert [when(start=start, told=told) for told in ("pods start", "jobs start")] == [OFF, ALWAYS]


def test_a_factory_that_makes_each_implementation_and_returns_one():
    items = """type maker interface { make(r client.Client) }
type jobs struct{}; func (*jobs) make(r client.Client) { run(r) }
type pods struct{}; func (*pods) make(r client.Client) {}
func pick(wanted bool) maker { j, p := &jobs{}, &pods{}; if wanted { return j }; return p }"""
    assert when("pick(widget.Spec.Exposed).make(r)", items=items) is RESOURCES


@pytest.mark.parametrize(("source", "expected"), [('os.ReadFile("a")', UNTRACED), ("kit.Fetch()", ALWAYS)])
def test_a_configuration_file_is_a_start_up_value_wherever_it_is_read(source, expected):
    body = f"c := &file{{Jobs: true}}; text, _ := {source}; kit.Unmarshal(text, c); if c.Jobs {{ {JOB} }}"
    assert when(body, items="type file struct { Jobs bool }") is expected


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("if kit.A() { run(r) } else { run(r) }", ALWAYS),
        ("if kit.A() { run(r) } else if kit.B() { run(r) } else { run(r) }", ALWAYS),
        ("if kit.A() { run(r); return }; run(r)", ALWAYS),
        ("f := func() { run(r) }; if kit.A() { f() } else { f() }", ALWAYS),
        ("if kit.A() { run(r) } else if kit.B() { run(r) }", UNTRACED),
        ("if kit.A() { run(r) }; if kit.B() { return }; run(r)", UNTRACED),
    ],
)
def test_a_function_that_every_arm_calls_always_runs(start, expected):
    assert when(start=start) is expected


def test_recursion_and_a_long_chain_of_calls_keep_their_gate():
    chain = "\n".join(f"func f{n}(r client.Client) {{ f{n + 1}(r); f0(r) }}" for n in range(1500))
    items = f"{chain}\nfunc f1500(r client.Client) {{ run(r) }}"
    assert [when("if r.On { f0(r) }", FLAG, items, told) for told in ("", "--jobs")] == [OFF, ALWAYS]


ADAPTERS = """
type jobs interface{ Make() }
type adapter interface{ Jobs() jobs }
type quiet struct{}
type busy struct{ c client.Client }
type quietAdapter struct{ jobs *quiet }
type busyAdapter struct{ jobs *busy }
func (quiet) Make() {}
func (b busy) Make() { run(b.c) }
func (a quietAdapter) Jobs() jobs { return a.jobs }
func (a busyAdapter) Jobs() jobs { return a.jobs }
func label(a adapter) { a.Jobs().Make() }
"""


@pytest.mark.parametrize(
    ("given", "expected"), [("quietAdapter{}", None), ("busyAdapter{}", ALWAYS), ("kit.Adapter()", ALWAYS)]
)
def test_a_method_is_called_only_where_its_type_can_get_to_the_call(given, expected):
    assert when(f"kit.Keep(quietAdapter{{}}, busyAdapter{{}}); label({given})", items=ADAPTERS) is expected
