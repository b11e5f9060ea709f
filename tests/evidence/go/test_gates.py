"""Code behind a subcommand or a setting, which an install may leave off."""

import pytest

from tests.charts import audited, findings
from tests.evidence.go.module import config, operator
from tests.evidence.repository import program_of

JOB = "r.Create(ctx, &batchv1.Job{})"
JOBS = """
type Jobs struct { client.Client }
func (r *Jobs) Reconcile(ctx context.Context) { r.Create(ctx, &batchv1.Job{}); r.Delete(ctx, &batchv1.Job{}) }
func run(r client.Client) { r.Create(nil, &batchv1.Job{}) }
"""


def is_gated(files):
    needs = [need for need in program_of(files).needs if need.resource == "jobs"]
    assert needs, "the request for Jobs was not found"
    return all(need.gates for need in needs)


@pytest.mark.parametrize(
    ("body", "gated"),
    [
        (JOB, False),
        (f"if widget.Spec.Exposed {{ {JOB} }}", False),
        (f"if err := check(); errors.IsNotFound(err) {{ {JOB} }}", False),
        (f"changed := len(key.Name) > 0; if changed {{ {JOB} }}", False),
        (f"if r.OnOpenShift {{ {JOB} }}", True),
        (f"if r.OnOpenShift {{ print() }} else {{ {JOB} }}", True),
        (f"if r.OnOpenShift {{ print() }}\n{JOB}", False),
        (f"if !r.OnOpenShift {{ return ctrl.Result{{}}, nil }}\n{JOB}", True),
        (f"if !r.OnOpenShift {{ return ctrl.Result{{}}, err }}\n{JOB}", False),
        (f'on := os.Getenv("JOBS") != ""; if on {{ {JOB} }}', True),
        (f'switch os.Getenv("MODE") {{ case "jobs": {JOB} }}', True),
        (f"switch phase {{ case 0: {JOB}; case 1: print() }}", False),
        (f"switch part {{ case 0: {JOB}; {'; '.join(f'case {n}: print()' for n in range(1, 10))} }}", True),
        ("if kit.Features.Has(1) { run(r.Client) }", True),
        ("if kit.Features.Has(1) { run(r.Client) }; run(r.Client)", False),
        ("var l []client.Object; if r.OnOpenShift { l = append(l, &batchv1.Job{}) }; r.Create(ctx, l[0])", True),
    ],
)
def test_while_reconciling_only_a_setting_is_a_gate(body, gated):
    assert is_gated(operator(body, JOBS)) is gated


@pytest.mark.parametrize(
    ("start", "items", "gated"),
    [
        ("_ = &Jobs{}", "", False),
        ("if err := setup(&Jobs{}); err != nil { panic(err) }", "", False),
        ("if len(os.Args) > 1 { _ = &Jobs{} }", "", True),
        ("_ = &cobra.Command{RunE: func() { run(nil) }}", "", True),
        ("", "var later = func() { run(nil) }", True),
        ("", "var command = &cobra.Command{Run: run}", True),
        ("", 'func init() { kit.Register("jobs", run) }', True),
    ],
)
def test_while_starting_any_choice_is_a_gate(start, items, gated):
    files = operator(start=start, items=JOBS + items)
    assert is_gated(files) is gated


@pytest.mark.parametrize(("rules", "missing"), [((), []), (("batch/jobs create",), ["delete"])])
def test_a_gated_request_is_missing_only_where_the_role_shows_that_its_gate_is_on(rules, missing):
    files = operator("r.Update(ctx, widget)", JOBS, "if len(os.Args) > 1 { _ = &Jobs{} }")
    result = audited(files | config("example.com/widgets update", *rules), evidence=True)
    verbs = []
    for finding in findings(result, "missing-permission"):
        verbs += [grant.verb for grant in finding.grants]
    assert verbs == missing
