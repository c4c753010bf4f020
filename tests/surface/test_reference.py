import pytest

from butfor.server.settings import Settings
from surface.reference import DOCS, PAGES, text_of
from surface.variables import OF_CLIENTS, read_by_clients


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_up_to_date(page):
    if (DOCS / page).read_text(encoding="utf-8") != text_of(page):
        pytest.fail(f"docs/{page} is out of date. Run `make reference`.", pytrace=False)


def test_every_variable_is_described():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []
    assert {variable.name for variable in OF_CLIENTS} == read_by_clients()
