"""The chaos run's checker must notice each way of going wrong."""

from chaos.checker import stateful_errors, stateless_errors

A = {"id": 0, "lane": 0, "account": 7, "amount": 10, "sent": 1, "repeatable": True}
B = {"id": 1, "lane": 0, "account": 7, "amount": 300, "sent": 2, "repeatable": False}
INPUTS = [A, B, A]


def total(n, amount):
    return {"lane": 0, "account": 7, "n": n, "total": amount, "sent": 2}


def result(row):
    return {"id": row["id"], "lane": 0, "next": row["amount"] + 1, "sent": row["sent"]}


def test_replayed_output_is_accepted():
    assert not stateful_errors(INPUTS, [total(2, 310), total(1, 300), total(2, 310)])
    assert not stateless_errors(INPUTS, [result(row) for row in INPUTS * 2])


def test_a_lost_doubled_or_stale_final_value_is_reported():
    assert stateful_errors(INPUTS, [])
    assert stateful_errors(INPUTS, [total(1, 300)])
    assert stateful_errors(INPUTS, [total(3, 320)])
    assert stateful_errors(INPUTS, [total(2, 600)])
    assert stateful_errors(INPUTS, [total(2, 310), total(1, 300)])


def test_a_record_that_is_not_known_by_its_id_counts_each_time_that_the_topic_holds_it():
    assert not stateful_errors([*INPUTS, B], [total(3, 610)])
    assert stateful_errors([*INPUTS, B], [total(2, 310)])


def test_a_missing_or_invented_result_is_reported():
    assert stateless_errors(INPUTS, [result(A), result(A)])
    assert stateless_errors(INPUTS, [result(A), result(B)])
    assert stateless_errors(INPUTS, [*map(result, INPUTS), result(A | {"id": 9})])
