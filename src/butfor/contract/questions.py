"""What an engineer who did not build the agent asks of its record."""

from typing import Literal

Question = Literal[
    "whole",
    "asked",
    "sent",
    "returned",
    "true_now",
    "allowed",
    "told",
    "findable",
    "seen",
    "proposed",
    "sources",
    "user",
    "release",
    "model",
    "baseline",
    "prompt",
    "cost",
    "tenant",
]

# Those without which least can be explained come first.
QUESTIONS: dict[Question, str] = {
    "whole": "Is the whole run on record?",
    "asked": "What was asked?",
    "sent": "What was sent to each tool?",
    "returned": "What came back?",
    "true_now": "What is true now?",
    "allowed": "Who allowed each write?",
    "told": "What was the user told?",
    "findable": "Can it be found from a complaint?",
    "seen": "What did the model see?",
    "proposed": "What did the model propose?",
    "sources": "Where did its documents and memories come from?",
    "user": "Who asked?",
    "release": "Which release ran?",
    "model": "Which model answered?",
    "baseline": "Is there a good run to compare with?",
    "prompt": "Which version of the prompt was used?",
    "cost": "What did it cost?",
    "tenant": "For which tenant?",
}
