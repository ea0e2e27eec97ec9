import json
from pathlib import Path

import numpy as np
import pytest
from toy_envs import Counter

from baselines_imit import logger
from baselines_imit.bench import Monitor


def test_every_format_holds_the_rows(capsys):
    with logger.scoped_configure("logs", ["stdout", "log", "csv", "json", "tensorboard"]):
        logger.logkv("b", np.float32(2.5))
        assert logger.dumpkvs() == {"b": 2.5}
        for value in (1, 2, 6):
            logger.logkv_mean("A", value)
        logger.record_tabular("b", 12345)
        logger.dump_tabular()
        logger.debug("hidden")
        logger.info("two", 2)
    assert Path("logs/progress.csv").read_text() == "b,A\n2.5,\n12345,3.0\n"
    table = "----------------\n| A | 3        |\n| b | 1.23e+04 |\n----------------\ntwo 2\n"
    assert capsys.readouterr().out.endswith(table)
    assert Path("logs/log.txt").read_text().endswith(table)
    for frame in (
        logger.read_csv("logs/progress.csv"),
        logger.read_json("logs/progress.json"),
        logger.read_tb("logs/tb"),
    ):
        np.testing.assert_equal(frame[["A", "b"]].to_numpy(), [[np.nan, 2.5], [3, 12345]])


def test_text_stays_text():
    texts = ['a, "b"\nc', "=1+1", "é"]
    with logger.scoped_configure("logs", ["csv", "json"]):
        for number, text in enumerate(texts):
            logger.logkvs({"note": text, f"column {number}": float("nan"), "number": -1})
            logger.dumpkvs()
    assert ",'=1+1," in Path("logs/progress.csv").read_text(encoding="utf-8")
    assert logger.read_csv("logs/progress.csv")["note"].tolist() == texts
    assert json.loads(Path("logs/progress.json").read_text().splitlines()[0])["column 0"] is None


def test_the_environment_chooses_folder_formats_and_rank(monkeypatch):
    for name, value in dict(OPENAI_LOGDIR="logs", OPENAI_LOG_FORMAT_MPI="json", PMI_RANK="2").items():
        monkeypatch.setenv(name, value)
    logger.configure()
    assert [str(path) for path in Path(logger.get_dir()).iterdir()] == ["logs/progress-rank002.json"]
    with pytest.raises(ValueError, match="Unknown log format"):
        logger.configure(format_strs=["xml"])


def test_profiling_adds_a_column():
    assert logger.profile("work")(lambda: 3)() == 3
    assert logger.getkvs()["wait_work"] > 0


def test_monitor_writes_baselines_file():
    env = Monitor(Counter(ends_at=3), "env")
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)
    env.reset()
    with pytest.raises(RuntimeError, match="allow_early_resets"):
        env.reset()
    info = [env.step(0) for _ in range(3)][-1][3]
    env.close()
    assert (info["episode"]["r"], env.get_episode_lengths(), env.get_total_steps()) == (6, [3], 3)
    header, rows = Path("env.monitor.csv").read_bytes().split(b"\n", 1)
    assert set(json.loads(header[2:])) == {"t_start", "env_id"}
    assert rows.startswith(b"r,l,t\r\n6.0,3,")
