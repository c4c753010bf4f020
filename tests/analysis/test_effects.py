import pytest

from butfor.server.analysis.effects import ToolEffects

WRITES = """issue_refund refund_order sendEmail billing.createInvoice mcp__crm__update_contact user-delete
    schedule_transfer transfer_to_account get_or_create_user order_cancel update_status cancelar_pedido"""
READS = """get_order order_status search_email email_search listRefunds check_refund_policy think calculator
    transfer_to_billing_agent transfer_to_human_agents refund_eligibility book_lookup buscar_pedido
    final_answer submit"""


@pytest.mark.parametrize("name", WRITES.split())
def test_a_verb_that_changes_something_makes_a_write(name):
    assert ToolEffects({}).of(name) == ("write", "name")


@pytest.mark.parametrize("name", READS.split())
def test_other_names_make_a_read(name):
    assert ToolEffects({}).of(name) == ("read", "name")


def test_a_declaration_outranks_an_annotation_which_outranks_the_name():
    effects = ToolEffects({"get_token": "write"})
    assert effects.of("get_token", "read") == ("write", "declared")
    assert effects.of("send_preview", "read") == ("read", "annotation")
