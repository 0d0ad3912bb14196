import io
import json
import shlex
import subprocess
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout

import pytest
from typer.testing import CliRunner

from diaries import Refusal
from tests.studies import small_files, small_study, workbench
from workbench.cli import common
from workbench.cli.main import app


@pytest.fixture
def run(demo, monkeypatch):
    monkeypatch.chdir(demo.path.parent)

    def invoke(line):
        return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).stdout

    return invoke


def test_a_review_on_the_command_line(run):
    run("accept demo.db 4 --reviewer A --reason plausible")
    run("reject demo.db 5")
    run("edit demo.db 6 'symptom_cough >= 40' --mandatory --problem Lung")
    run("retype demo.db 7 home-care")
    run("revert demo.db 7 --to 1")
    assert "Round 2" in run("learn demo.db --fn-cost 20")
    rules = {rule["id"]: rule for rule in json.loads(run("rules demo.db --json"))}
    assert [rules[id_]["status"] for id_ in (4, 5, 6)] == ["accepted", "rejected", "accepted"]
    assert (rules[6]["mandatory"], rules[6]["problem"], rules[7]["action"]) == (True, "lung", "visit")
    assert rules[4]["cost"] == 20 * rules[4]["fn"] + rules[4]["fp"]
    log = json.loads(run("log demo.db --json"))
    assert (log[7]["who"], log[7]["reason"], log[-2]["summary"]) == (
        "A",
        "plausible",
        "Changed costs.miss from 10 to 20",
    )


def test_the_other_commands_say_what_they_did(run, demo):
    case = demo.caught("symptom_fever > 30")[0]
    patient = f"--patient {case['patient']} --date {case['visit']}"
    for line, words in (
        ("rules demo.db", "Never alerting costs 1420"),
        ("quality demo.db", "wellbeing"),
        ("check demo.db 'symptom_fever >= 50' --against 4", "test patients so far: 2"),
        ("bar demo.db --term hospital", "is barred"),
        (f"causes demo.db {patient} --no nausea", "Ask next"),
        ("causes demo.db --evaluate --json", '"top1"'),
        (f"correct demo.db {patient} --as unrelated", "unrelated"),
        ("rounds demo.db", "ripper"),
        ("rounds demo.db --repeat 1", "exactly the same"),
        ("settings demo.db", "[knowledge.formulas]"),
        ("knowledge-base demo.db", "<knowledge-base"),
        ("release demo.db", "Release 1: 3 rules"),
        ("reject demo.db 3", "is rejected"),
        ("release demo.db", "Release 2: 2 rules"),
        ("releases demo.db --compare 1 2", "- rule 3"),
        ("release demo.db --restore 1", "Release 3: 3 rules"),
        ("log demo.db --rule 3", "Restored rule 3"),
        ("log demo.db --csv", "position,at,who"),
    ):
        assert words in run(line), line


def test_printed_settings_can_be_applied_again(run, tmp_path):
    for encoding in ("utf-8", "utf-16"):  # the second is what PowerShell's > writes
        (tmp_path / "all.toml").write_text(run("settings demo.db"), encoding=encoding)
        assert run("settings demo.db --apply all.toml --replace") == "Nothing changed.\n"


def test_a_refusal_is_one_message_and_a_failing_exit(demo):
    refused = workbench("add", demo.path, "fevr > 1")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr == "There is no column fevr. Did you mean symptom_fever?\n  fevr > 1\n  ^\n"


def test_the_demo_overwrites_no_study(tmp_path):
    study = small_study(tmp_path)
    assert "real study" in workbench("demo", study.path, "--no-serve").stderr
    assert study.overview()["patients"] == 40


def test_a_filtered_export_with_an_empty_column_can_be_scored(run, tmp_path):
    diary, visits, _ = small_files()
    diary.assign(form="day").to_csv("diary.csv", index=False)
    diary.assign(form="day", symptom_pain=None).to_csv("today.csv", index=False)
    visits.to_csv("visits.csv", index=False)
    (tmp_path / "study.toml").write_text('[reading.diary]\nwhere = { form = "day" }')
    run("import s.db --diary diary.csv --visits visits.csv --settings study.toml")
    for line in ("add s.db 'symptom_fever > 50 or symptom_pain > 50'", "release s.db", "export s.db -o r.json"):
        run(line)
    assert len(run("alert r.json --diary today.csv").splitlines()) == 1 + 80


def test_help_imports_nothing_heavy():
    code = "import sys, workbench.cli.main; print(*sys.modules)"
    assert not {"numpy", "pandas", "pydantic"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_a_users_own_rules_py_is_named_as_the_cause(tmp_path):
    (tmp_path / "rules.py").write_text("raise SystemExit('it was run')")
    refused = workbench("--help", cwd=tmp_path)
    assert refused.returncode == 1 and "rules.py hides" in refused.stderr and "Traceback" not in refused.stderr
    script = [sys.executable, "-c", "from workbench import Study"]
    assert "rules.py hides" in subprocess.run(script, cwd=tmp_path, capture_output=True, text=True).stderr


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_progress_and_fewer_columns(terminal, monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    for name, value in (("TERM", "xterm"), ("COLUMNS", "80")):
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(common, "_QUIET_SECONDS", 0)
    with redirect_stdout(Screen()) as out, redirect_stderr(Screen()) as errors:
        with common.progress_shown() as progress:
            progress(0.97, "Reading [bold]")
            for timer in (thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)):
                timer.join()
        common.say_table(["id", "recall", "rule"], [[1, 0.5, 'note has "[red]\x1b[2J"']], details=["recall"])
    assert "Reading [bold]" in errors.getvalue() if terminal else errors.getvalue() == ""
    assert ("recall" in out.getvalue()) != terminal and 'note has "[red] [2J"' in out.getvalue()


def test_learned_rules_lead_with_what_to_expect_on_new_patients(run, demo):
    best = next(rule for rule in demo.rules() if rule["origin"] == "learner")
    header, *lines = run("rules demo.db").splitlines()
    assert header.index("on new patients") < header.index("cost")
    assert any(best["rule"] in line and f"{best['expected']['recall']:.0%} caught" in line for line in lines)


def test_help_gives_each_command_whole_and_the_version_is_at_hand():
    assert "...\n" not in workbench("--help").stdout.partition("Commands:")[2]
    assert workbench("--version").stdout.startswith("Rule Workbench 0.")


def test_a_shortened_name_gets_the_whole_one_as_a_hint(demo):
    with pytest.raises(Refusal, match="Did you mean symptom_breathlessness"):
        demo.add("bre > 3")


def test_an_export_has_the_format_that_its_name_promises(demo, tmp_path):
    demo.release()
    for name, start in (("a.html", "<!doctype"), ("a.sql", "--"), ("a.txt", "{")):
        workbench("export", demo.path, "-o", tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8").lower().startswith(start)
