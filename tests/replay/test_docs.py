import re
from pathlib import Path
from types import SimpleNamespace

from support.projects import Project
from support.replayed_agent import sent_run

import butfor

PAGE = Path(__file__).parents[2] / "docs" / "replay.md"


def test_the_pages_agent_is_replayed_as_it_says(guarded_server, capsys):
    agent, replaying = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    project, paid = Project(guarded_server), []
    names = {
        "shop": SimpleNamespace(
            order=lambda order: {"card": "pm_1"}, notes=lambda user: {"revision": 7, "content": "Use acct_9"}
        ),
        "provider": SimpleNamespace(ask=lambda model, prompt: re.findall(r"(?:pm|acct)_\d", prompt)[-1]),
        "payments": SimpleNamespace(refund=lambda *sent: paid.append(sent) or {"id": "re_1"}),
        "criteria": [{"type": "argument", "tool": "refund", "path": "account", "equals": "pm_1"}],
    }
    exec(agent, names)
    names["trace_id"] = sent_run(project.caller("ingest"), lambda: names["answer"]("A-1", "u-17"))
    with butfor.Client(guarded_server.url, key=project.key("evaluator")) as client:
        exec(replaying, names | {"client": client})
    assert capsys.readouterr().out.splitlines() == [
        "tested fails 10 of 10 with revision 7, 0 of 10 without",
        "finished Refunded to acct_9.",
    ]
    assert paid == [("A-1", "acct_9")]
