import json

import pytest
from support.people import Member, Visitor, new_email
from support.projects import ADMIN_KEY, Project
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError, Client


@pytest.fixture
def butfor(server, project):
    def run(*arguments, status=0, **environment):
        settings = {"BUTFOR_URL": server.url, "BUTFOR_KEY": ADMIN_KEY, "BUTFOR_PROJECT": project.id}
        result = CliRunner().invoke(app, arguments, env=settings | environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


def test_a_person_from_invitation_to_removal(server, butfor):
    email, ada = new_email(), Visitor(server)
    link = butfor("people", "invite", email, "developer", "--tenant", "acme", "--without", "content")
    assert "invited" in butfor("people")
    ada.follow({"link": link.strip()}, name="[red]Ada").raise_for_status()
    assert "[red]Ada" in butfor("people")
    assert butfor("people", "set-role", email.upper(), "evaluator") == (
        f"{email} now has the role evaluator without content, for the tenant acme.\n"
    )
    butfor("people", "set-role", email, "evaluator", "--tenant", "", "--without", "")
    assert (ada.get("/me")["tenant"], "content" in ada.get("/me")["rights"]) == (None, True)
    for command, manages in (("promote", True), ("demote", False)):
        butfor("people", command, email)
        assert ada.get("/me")["manages_server"] is manages
    butfor("people", "disable", email)
    assert ada.sign_in(email).status_code == 403
    butfor("people", "enable", email)
    ada.follow({"link": butfor("people", "reset-password", email).strip()}).raise_for_status()
    butfor("people", "remove", email)
    assert (ada.is_signed_in, email in butfor("people", "accounts")) == (False, True)
    butfor("people", "remove-account", email)
    assert "has no account" in butfor("people", "disable", email, status=3)


def test_remove_withdraws_an_invitation(server, butfor):
    made = json.loads(butfor("people", "invite", new_email(), "viewer", "--json"))
    assert butfor("people", "remove", made["email"]).startswith("Withdrew")
    assert Visitor(server).follow(made).status_code == 404


def test_the_flag_beats_the_variable_wherever_it_stands(server, project, butfor):
    other = Project(server)
    ada = Member(other, "viewer")
    assert ada.email in butfor("people", "--project", other.id, "--json")
    assert ada.email not in butfor("people", "--json")
    butfor("people", "--project", other.id, "set-role", ada.email, "auditor")
    butfor("people", "set-role", ada.email, "developer", "--project", other.id)
    assert (ada.get("/me")["role"], len(ada.get("/me")["projects"])) == ("developer", 1)
    assert "There is no project" in butfor("runs", "--project", "none-such", status=3)
    assert "belongs to the project" in butfor("runs", status=3, BUTFOR_KEY=other.key("viewer"))


def test_the_client_names_a_project(server, project):
    with Client(server.url, ADMIN_KEY, project=project.id) as client:
        assert client.people.me()["project"]["id"] == project.id
    with pytest.raises(ButforError, match="not a project's id"):
        Client(server.url, project="Café\n1")
