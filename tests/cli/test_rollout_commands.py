from tests.support.service import customers, unique


def test_force_reasons_and_guards_reach_the_service(terminal, service, churn):
    name, other = unique("rollout"), service.train(service.upload(customers(60)), "spend")["model"]
    for file, model in {"churn.tutti": churn, "spend.tutti": other}.items():
        artifact = service.http.get(f"/v1/models/{model}/versions/1/artifact").content
        (terminal.folder / file).write_bytes(artifact)
    terminal.run("import", "churn.tutti", "--name", name)
    terminal.run("import", "spend.tutti", "--name", name, "--promote", "--force")
    assert "not 1" in terminal.run("rollback", name, "--from-version", 1, status=1).stderr
    terminal.run("rollback", name, "--from-version", 2, "--reason", "too soon")
    assert "not 2" in terminal.run("promote", name, 2, "--from-version", 2, status=1).stderr
    terminal.run("promote", name, 1, "--canary", 2, "--force", "--reason", "try [it]")

    _, *lines = terminal.run("history", name).stdout.splitlines()
    shown = ["set 1 2 (10%) local try [it]", "rollback 1 local too soon", "import 2", "import 1"]
    for line, words in zip(lines, shown, strict=True):
        assert words in " ".join(word for word in line.split() if word != "-")
