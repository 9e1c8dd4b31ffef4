import json

import pandas as pd
import pytest
from support import everything_in

from pipeline.catalogue import DEFAULT_ENCODER
from pipeline.ingest.anonymize import anonymize
from pipeline.ingest.column import text_array

REPLACED = {
    "RT @bob_1: hi @50cent,@José": "RT @SOMEONE: hi @SOMEONE,@SOMEONE",
    "see https://example.com/a?b=1. Or (www.example.org/x)": "see http://URL. Or (http://URL)",
    "example.com/someone": "http://URL",
    "mail first.last+x@mail.example.org, now": "mail EMAIL, now",
    "from 192.0.2.17. And 2001:db8::8a2e:370:7334": "from IP. And IP",
    "+44 20 7946 0958 or (202) 555-0143 or 202.555.0143": "PHONE or PHONE or PHONE",
    "020 7946 0958, 2025550143, call 555-0143": "PHONE, PHONE, call PHONE",
    "14155552676, 415-555-2672x12 or 415–555–2672 ext. 3.": "PHONE, PHONE or PHONE.",
    "415-555-2671,415-555-2672,4155552673,4155552674,020 7946 0958": "PHONE,PHONE,PHONE,PHONE,PHONE",
    "+1 415 555 2671/415 555 2672, so...+44–20–7946–0958": "PHONE/PHONE, so...PHONE",
    "电话13800138002，138 0013 8002或１３８００１３８００２请回": "电话PHONE，PHONE或PHONE请回",
    "谢谢@jane，谢谢@jane.doe你好": "谢谢@SOMEONE，谢谢@SOMEONE你好",
    "@tanaka今日は最悪だった": "@SOMEONE今日は最悪だった",
    "回复@张三同学爱学习:好的 @田中さんは最悪だった": "回复@SOMEONE:好的 @SOMEONEは最悪だった",
    "@jane님 ❤️@राहुल": "@SOMEONE님 ❤️@SOMEONE",
    "请发邮件到jane@example.com谢谢，张三@example.com": "请发邮件到EMAIL谢谢，EMAIL",
    "見てhttps://t.co/abc今日は最悪 example.com/wiki/東京。": "見てhttp://URL今日は最悪 http://URL。",
}
ORDINARY = (
    "meet @ 5pm or @10am",
    "3 @ $1,299.99, up from $1234567890 or 1 000 000 000",
    "on 2026-03-01 10:30:15, 01.02.2026, 01-02-2026 10:30 or 03/01/2026",
    "the years 1999-2004, pages 100-1000, version 3.11.7, pi 3.14159265358",
    "f@ck, awww. and/or std::vector, won +3 -2",
    "1999–2004, pages 100–1000, 2026–03–01, call 2026-03-01, 1920x1080",
    "3,1415926535 or 0.0012345678901, 1,234,567,890, $14155552676, 10000000000, at 1700000000",
    "ISBN 978-0-306-40615-7, order #4155552672, 今日は2026年3月1日、1500円",
)


def test_details_are_replaced_once_and_for_all():
    replaced = anonymize(text_array(REPLACED))
    assert replaced.to_pylist() == list(REPLACED.values())
    assert anonymize(replaced).equals(replaced)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert anonymize(text_array([text])).to_pylist() == [text]


def test_nothing_planted_reaches_outputs_or_the_log(workspace, crowd):
    planted = ["zq_handle", "zq-link", "zq.mail", "203.0.113.77", "Zqcity", "ZQWORKER", "zqfile", "zqcolumn"]
    text = " @zq_handle https://example.com/zq-link zq.mail@example.com 203.0.113.77"
    report = crowd.votes.rename(columns={"item_id": "_unit_id", "annotator_id": "_worker_id"})
    report = report.assign(_worker_id="ZQWORKER" + report["_worker_id"], _ip=planted[3], _city="Zqcity")
    workspace.add("demo/week1.csv", report.assign(text=report["text"] + text))
    workspace.add("demo/zqfile.jsonl", json.dumps({"id": 1, "text": "more" + text, "label": ["news"]}))
    workspace.add("demo/annotators.csv", "annotator_id,email\nZQWORKERsim01,zq.mail@example.com\n")
    workspace.add("wide/dataset.toml", 'annotator_columns = "zq*"')
    workspace.add("wide/v.csv", "item,zqcolumn1,zqcolumn2\n1,a,b\n2,a,a\n")
    workspace.configure(predictors={"models": "auto, words", "encoder": DEFAULT_ENCODER})
    workspace.configure(
        workers={"models": "community-words"}, networks={"models": "cnn", "targets": "raw", "epochs": 1}
    )
    done = workspace.pldl("run")
    workspace.add("demo/zqfile.jsonl", '{"cut')
    assert "zqfile" in workspace.pldl("run", check=False).stderr  # the terminal names it, the record does not

    everything = (done.stdout + done.stderr + everything_in(workspace.root / "outputs")).lower()
    assert "@someone http://url email ip" in everything
    assert [detail for detail in planted if detail.lower() in everything] == []


def test_the_owner_can_map_a_pseudonym_back_and_exclude_it(workspace):
    workspace.run()
    assert (workspace.root / ".pldl/pseudonym.key").stat().st_mode & 0o077 == 0
    roster = pd.read_parquet(next(workspace.root.glob("outputs/_store/demo/ingest/roster.*")))
    someone = roster["annotator_id"].iloc[0]
    assert workspace.pldl("whois", "demo", someone).stdout.splitlines()[1].startswith(f"{someone},sim")
    workspace.add("demo/dataset.toml", f'exclude_annotators = ["{someone}"]')
    workspace.run()
    assert workspace.result("tables/label_stats")["annotators"].item() == len(roster) - 1
