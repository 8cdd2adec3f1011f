"""A model that screens for less comes into use only by an explicit step."""

import hashlib
import shutil

from specwatch_models.simulation.ingredients import BANNED as BANNED_CLASSES
from tests.end_to_end.lab import BANNED, train_model, troubles
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon


def test_a_weaker_model_waits_for_its_approval(tmp_path, feed_model_path, weak_model_path):
    model = shutil.copy(feed_model_path, tmp_path / "feed.model")
    fewer = train_model(tmp_path / "fewer.model", [name for name in BANNED_CLASSES if name != "Blood meal"])
    names = (f"{number}.sp" for number in range(100))

    def outcome():
        return daemon.verdict(daemon.drop(next(names), BANNED))["outcome"]

    def in_use(path):
        last = daemon.ledger.value("SELECT sha256 FROM models ORDER BY seq DESC")
        return last == hashlib.sha256(path.read_bytes()).hexdigest()

    with HttpReceiver() as webhook, RunningDaemon(tmp_path, model, [webhook]) as daemon:
        shutil.copy(weak_model_path, model)
        [refusal] = daemon.wait_for(lambda: webhook.titled("Trouble with model"))
        assert "Blood meal" in refusal.body
        assert "specwatch approve" in refusal.body
        assert outcome() == "detected"

        # Nor does a restart with another path and another name for the folder let it in.
        daemon.stop()
        daemon.settings["folder"][0].update(model=fewer, name="renamed")
        daemon.write_config()
        daemon.start()
        assert outcome() == "detected"
        daemon.wait_for(lambda: "fewer.model does not ban Blood meal, as" in troubles(daemon).get("model", ""))

        daemon.settings["folder"][0].update(model=model)
        daemon.write_config()
        daemon.reload()
        daemon.wait_for(lambda: "has been reloaded" in daemon.log)
        assert outcome() == "detected"

        approval = daemon.command("approve", model, "--by", "QM", "--comment", "Identity checks only.")
        assert "Approved by QM" in approval.stdout
        [notice] = daemon.wait_for(lambda: webhook.titled("renamed now screens for less"))
        assert "Approved by QM. Identity checks only." in notice.body
        daemon.wait_for(lambda: "model" not in troubles(daemon))
        assert outcome() == "identified"

        # A stricter model needs no approval, and the old one does not last beyond it.
        shutil.copy(feed_model_path, model)
        daemon.wait_for(lambda: in_use(feed_model_path))
        shutil.copy(weak_model_path, model)
        daemon.wait_for(lambda: "does not ban" in troubles(daemon).get("model", ""))
        assert outcome() == "detected"
    assert daemon.command("verify").returncode == 0
