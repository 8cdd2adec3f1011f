import json
import subprocess

from tests.end_to_end.running import COMMAND


def test_the_demo_shows_each_outcome_and_the_alert_and_leaves_other_files_alone(tmp_path):
    (tmp_path / "specwatch.toml").write_text("the lab's own")
    result = subprocess.run([*COMMAND, "demo", tmp_path], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    verdicts = [json.loads(path.read_bytes()) for path in sorted(tmp_path.glob("*/exports/*.verdict.json"))]
    outcomes = ["not_detected", "detected", "inconclusive", "unreadable", "detected"]
    assert [verdict["outcome"] for verdict in verdicts] == outcomes
    assert verdicts[-1]["samples"][0]["banned_particles"] == 6
    assert all(verdict["summary"] in result.stdout and "simulated" in verdict["summary"] for verdict in verdicts)
    assert "DETECTED: Meat and bone meal in lot-102 (simulated)" in result.stdout
    assert (tmp_path / "specwatch.toml").read_text() == "the lab's own"
