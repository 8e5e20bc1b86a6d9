import io
import json
import signal
import subprocess
import sys

import polars as pl
import pytest
from typer import BadParameter

from tests.support.commands import Terminal
from tests.support.service import PATIENCE, customers, ok, serving, unique, wait_until
from tutti import UnreachableError
from tutti.cli.files import as_dataset
from tutti.cli.specs import apply_assignments, read_spec
from tutti.errors import Code

FOREST = ("--ensemble", "random_forest", "--set", "n_estimators=10")


def test_train_prints_members_scores_and_a_curl_line_that_works(terminal):
    name = "it's $(touch pwned) `x` [bold]\x1b[31m é"
    customers(120).rename({"age": name}).write_csv(terminal.folder / "odd names.csv")
    command = ["train", "odd names.csv", "--target", "churn", "--name", unique("odd")]
    members = ["-e", "voting", "-s", "members=tree,linear", "-s", f"members.0.name={name}"]
    assert "(97 more)" in terminal.run(*command, "-e", "random_forest").stdout
    printed = terminal.run(*command, *members).stdout

    assert "\x1b" not in printed
    lines = printed.splitlines()
    header = next(at for at, line in enumerate(lines) if line.startswith("member "))
    assert "roc_auc" in lines[header]
    assert lines[header + 1].startswith(r"it's $(touch pwned) `x` [bold]\x1b[31m é")
    assert lines[header + 3].startswith("ensemble")
    assert lines[header + 5].startswith("- The model's Brier score is ")
    answer = json.loads(terminal.shell(lines[-1]))
    assert (answer["version"], len(answer["predictions"])) == (2, 1)
    assert not (terminal.folder / "pwned").exists()


def test_a_dataset_is_corrected_without_its_file(terminal, service):
    source = service.upload("zip,n\n10115,-200\n20095,3\n", unique("zips"))
    derived = terminal.json("derive", source["name"], "--types", "zip:category", "--missing=-200")
    assert [(c["type"], c["missing"]) for c in derived["columns"]] == [
        ("category", 0),
        ("number", 1),
    ]
    assert ok(service.http.get(f"/v1/datasets/{source['name']}"))["id"] == derived["id"]
    assert ok(service.http.get(f"/v1/datasets/{source['id']}")) == source


def test_flags_reach_the_job(terminal, service):
    flags = "--exclude spend --validation kfold --folds 3 --seed 7 --metric brier --positive No"
    job = terminal.json(
        *("train", "customers.csv", "-t", "churn", "--name", unique("flags"), *FOREST),
        *(*flags.split(), "--false-negative-cost", 9, "--types", "age:category"),
    )
    version = ok(service.http.get(f"/v1/models/{job['model']}/versions/1"))

    assert (len(job["fold_metrics"]), job["features"]) == (3, ["age", "visits", "plan"])
    assert (version["seed"], version["metric"], version["positive"]) == (7, "brier", "No")
    assert version["threshold"] < 0.5
    assert (version["columns"][0]["type"], version["ensemble"]["n_estimators"]) == ("category", 10)


def test_set_builds_nested_specs():
    settings = [
        "members=bagging,knn",
        "members.0.base=tree,svm",
        "members.0.base.0.max_depth=None",
        "members.1.name=near",
        "meta=linear",
        "meta.C=0.5",
        "passthrough=true",
    ]
    assert apply_assignments(read_spec("stacking"), settings) == {
        "kind": "stacking",
        "members": [
            {"kind": "bagging", "base": [{"kind": "tree", "max_depth": None}, {"kind": "svm"}]},
            {"kind": "knn", "name": "near"},
        ],
        "meta": {"kind": "linear", "C": 0.5},
        "passthrough": True,
    }


@pytest.mark.parametrize("setting", ["depth", "=3", "members.0.C=1", "kind.x=1"])
def test_a_setting_with_no_place_is_a_usage_error(setting):
    with pytest.raises(BadParameter):
        apply_assignments(read_spec("voting"), [setting])


def test_an_exported_model_scores_as_the_served_one_with_no_service(terminal, churn, nowhere):
    rows = customers(9, seed=2).with_columns(plan=pl.lit("gold")).write_csv()
    served = terminal.run("predict", churn, "-", "--keep", "id", stdin=rows)
    terminal.run("export", churn, "-o", "churn.tutti")
    local = Terminal(terminal.folder, nowhere).run(
        "predict", "churn.tutti", "-", "--keep", "id", stdin=rows
    )

    assert (local.stdout, local.stderr) == (served.stdout, served.stderr)
    assert "'gold'" in served.stderr
    columns = pl.read_csv(io.StringIO(served.stdout)).columns
    assert columns == ["id", "prediction", "probability_No", "probability_Yes"]


def test_lists_are_whole_as_tables_and_as_json(terminal, churn, customer_dataset):
    assert customer_dataset["id"] in terminal.run("datasets").stdout
    assert churn in [model["name"] for model in terminal.json("models")]
    assert len(terminal.json("jobs", "--limit", 1)) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train absent.csv -t y", 1, "There is no file 'absent.csv'"),
        ("train absent/a.csv -t y", 1, "absent/a.csv: No such file"),
        ("train customers.csv -t churn -e customers.csv", 1, "is not JSON"),
        ("predict absent customers.csv", 1, "no model 'absent'"),
        ("predict absent customers.csv -o out.xlsx", 1, "cannot be saved as '.xlsx'"),
        ("promote absent one", 2, "Invalid value"),
        ("models --url localhost:1", 1, "Give one like http"),
    ],
)
def test_a_mistake_gets_a_message_and_an_exit_code(terminal, arguments, status, message):
    done = terminal.run(*arguments.split(), status=status)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            "train customers.csv -t churn -e tree -s max_dept=3 --folds 1",
            "'max_depth'?\nError: --folds is 1.",
        ),
        ("train customers.csv -t churn --name a/b", "'a/b' cannot name a model"),
        ("analyse outliers customers.csv", "--target is required."),
        ("retrain absent --dataset customers.csv", "no model 'absent'"),
        ("batch absent customers.csv", "no model 'absent'"),
    ],
)
def test_a_request_is_checked_before_its_file_is_sent(terminal, service, arguments, message):
    def changes():
        return ok(service.http.get("/v1/audit", params={"limit": 1}))["items"]

    before = changes()
    assert message in terminal.run(*arguments.split(), status=1).stderr
    assert changes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train customers.csv --target chrun", "Did you mean 'churn'"),
        ("import customers.csv --dataset customers.csv --target churn", "XGBoost"),
    ],
)
def test_a_refused_request_takes_its_upload_back(terminal, service, arguments, message):
    file = (terminal.folder / "customers.csv").read_bytes()
    earlier = ok(service.http.post("/v1/datasets?name=customers", content=file), 201)
    done = terminal.run(*arguments.split(), status=1)
    assert message in done.stderr
    uploaded = done.stderr.split()[1]
    assert uploaded.startswith("ds_")
    assert service.http.get(f"/v1/datasets/{uploaded}").status_code == 404
    assert ok(service.http.get("/v1/datasets/customers")) == earlier
    assert len(ok(service.http.get("/v1/datasets/customers/rows?limit=1"))["rows"]) == 1


def test_an_upload_is_kept_if_the_answer_to_its_request_is_lost(terminal, client):
    file = str(terminal.folder / "customers.csv")
    with pytest.raises(UnreachableError), as_dataset(client, file, {}) as dataset:
        raise UnreachableError(Code.UNAVAILABLE, "The connection broke.")
    assert client.datasets.get(dataset.id) == dataset


def test_only_an_export_joins_a_model_by_its_file_s_name(terminal, client, churn):
    name = unique("model")
    export = client.export_model(churn, terminal.folder / f"{name}.tutti")
    client.import_model(name, export)
    assert terminal.json("import", export.name)["version"] == 2
    other = export.rename(export.with_suffix(".json"))
    assert f"Give --name {name}" in terminal.run("import", other.name, status=1).stderr
    assert len(client.models.get(name).versions) == 2


def test_rows_are_shown_exactly_and_as_text(terminal, service):
    dataset = service.upload("[red]a\x1b[2J,n\nx,1\n[b]y\x1b[0m,1234.56789\n")
    printed = terminal.run("rows", dataset["name"], 1).stdout
    assert printed.split() == ["row", r"[red]a\x1b[2J", "n", "1", r"[b]y\x1b[0m", "1234.56789"]


def test_a_piped_analysis_is_json_and_its_job_shows_it_as_a_table(terminal, customer_dataset):
    command = ["analyse", "hard_rows", customer_dataset["id"], "-t", "churn", "-s", "limit=1"]
    (hardest,) = json.loads(terminal.run(*command).stdout)["hardest"]
    (job,) = terminal.json("jobs", "--kind", "analysis", "--status", "succeeded", "-n", 1)
    assert terminal.json("jobs", job["id"], "--request")["kind"] == job["analysis"]
    lines = [line.split()[:2] for line in terminal.run("jobs", job["id"]).stdout.splitlines()]
    assert [str(hardest["row"]), hardest["target"]] in lines


def test_an_absent_service_and_a_bad_setting_are_named(tmp_path, nowhere):
    assert nowhere in Terminal(tmp_path, nowhere).run("models", status=3).stderr
    misset = Terminal(tmp_path, nowhere, max_columns="many")
    assert "TUTTI_MAX_COLUMNS" in misset.run("backup", "b.tar", status=1).stderr


def test_ctrl_c_cancels_the_job(terminal, service):
    model = unique("interrupted")
    endless = "-e adaboost -s n_estimators=1000000 -s learning_rate=0.000001"
    command = f"train customers.csv -t churn --name {model} {endless}".split()

    def status():
        jobs = ok(service.http.get("/v1/jobs", params={"model": model}))["items"]
        return jobs[0]["status"] if jobs else None

    with subprocess.Popen(
        [sys.executable, "-m", "tutti", *command],
        cwd=terminal.folder,
        env=terminal.environment,
        stderr=subprocess.PIPE,
        # A shell that starts the tests in the background has them ignore this signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: status() == "running")
        process.send_signal(signal.SIGINT)
        _, remarks = process.communicate(timeout=PATIENCE)

    assert process.returncode == 130
    assert b"Traceback" not in remarks
    wait_until(lambda: status() == "cancelled")


def test_the_first_key_needs_no_key_and_survives_backup_and_restore(tmp_path, nowhere):
    operator = Terminal(tmp_path, nowhere, home="first")
    admin = operator.run("keys", "create", "ops", "--role", "admin").stdout.strip()
    operator.run("backup", "backup.tar")
    Terminal(tmp_path, nowhere, home="second").run("restore", "backup.tar")

    with serving(tmp_path / "second", "--workers", 0) as service:
        remote = Terminal(tmp_path, service.url, api_key=admin)
        assert remote.run("whoami").stdout == "ops (admin)\n"
        made = remote.json("keys", "create", "app")
        assert {key["name"] for key in remote.json("keys")} == {"ops", "app"}
        remote.run("keys", "revoke", made["id"])
        revoked = Terminal(tmp_path, service.url, api_key=made["key"])
        assert "revoked" in revoked.run("models", status=1).stderr

        assert service.http.get("/v2/health/ready").status_code == 200
        assert "key" in ok(service.http.post("/v2/models/m/infer"), 401)["error"]
        assert ok(service.http.get("/mlflow/m/ping"), 401)["error_code"] == "UNAUTHENTICATED"
