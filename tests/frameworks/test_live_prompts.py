import json
from pathlib import Path

from support.spans import unique

from butfor import Client


def test_calls_that_other_libraries_record_get_the_prompts_that_they_were_sent(run_script, server, tmp_path):
    desk, summary = unique("desk"), unique("summary")
    with Client(server.url, key="") as client:
        for name, system in ((desk, 'You are the "refund" desk.\nBe kind.'), (summary, "You sum things up.")):
            messages = [{"role": "system", "content": system}, {"role": "user", "content": "{{question}}"}]
            client.prompts.save(name, messages=messages, model="gpt-4o-mini")
            client.prompts.label(name, "production", 1)
    script = Path(__file__).with_name("prompted.py")
    assert json.loads(
        run_script(script, desk, summary, BUTFOR_URL=server.url, BUTFOR_SPOOL_DIR=tmp_path)
    ) == {
        "opentelemetry": [[desk], [], [summary], [], [desk]],
        "langchain": [[], [summary], [desk], [desk]],
    }
