from support.mixed_traffic import memory
from support.spans import TestSpan

from butfor.server.investigation import surroundings
from butfor.server.investigation.surroundings import Surroundings


def test_a_batch_finds_the_same_memory_writers_as_each_task_alone_and_asks_once(shop, monkeypatch):
    writes = [TestSpan("save", memory("write", key, "1")) for key in ("Ann", "bo", "bo")]
    reads = [TestSpan("recall", memory("read", key, "1")) for key in ("Ann", "bo", "nobody")]
    shop.send(*writes, *reads)
    tasks = shop.tasks.of_traces(shop.scope, [read.trace_id for read in reads]).values()

    def writers(task, around):
        around.complete(task)
        return [writer.trace_id for writer in task.memory_writers]

    alone = [writers(task, Surroundings(shop.stores, shop.tasks, shop.scope)) for task in tasks]
    assert alone == [[writes[0].trace_id], [writes[2].trace_id, writes[1].trace_id], []]

    queries, rows = [], shop.stores.engine.rows
    monkeypatch.setattr(shop.stores.engine, "rows", lambda *asked: queries.append(asked) or rows(*asked))
    together = Surroundings(shop.stores, shop.tasks, shop.scope, tasks)
    assert ([writers(task, together) for task in tasks], len(queries)) == (alone, 1)


def test_writes_that_were_sent_twice_do_not_hide_the_one_that_was_read(shop, monkeypatch):
    monkeypatch.setattr(surroundings, "_MAX_WRITES_SEEN", 4)
    write, read = (TestSpan("step", memory(operation, "busy", "1")) for operation in ("write", "read"))
    later = [TestSpan("save", memory("write", "busy", revision)) for revision in "23"]
    for spans in [write, read], later, later:
        shop.send(*spans)
    (task,) = shop.tasks.of_traces(shop.scope, [read.trace_id]).values()
    for batch in (), [task]:
        Surroundings(shop.stores, shop.tasks, shop.scope, batch).complete(task)
        assert [writer.trace_id for writer in task.memory_writers] == [write.trace_id]
