"""What the words in a tool's name say about what it does."""

from itertools import pairwise

from butfor.contract.kinds import Effect
from butfor.language.memos import memo


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_READS = _set(
    """get list search find read fetch lookup look query retrieve check view show describe count calculate
    calc compute think validate verify inspect browse visit load download select estimate preview summarize
    summarise classify parse extract analyze analyse compare convert translate grep glob ls cat is has can
    poll wait ask scrape crawl quote
    obtener buscar consultar leer listar obter ler lire chercher rechercher consulter lister obtenir
    suche suchen lese lesen hole holen abrufen pruefe pruefen cerca leggi"""
)
# Verbs that ask for the same operation.
_ADDING = (
    _set("send email mail forward message notify post publish reply share upload submit tell text"),
    _set("send pay transfer wire refund reimburse charge credit debit deposit withdraw issue payout"),
    _set("create add insert append make new schedule register invite open generate place file log record"),
    _set("book reserve order buy purchase sell rent ship dispatch"),
)
# Doing one of these twice leaves the same state as doing it once.
_REPEATABLE = (
    _set("delete remove erase drop purge cancel revoke clear close archive disable terminate stop"),
    _set("update modify change edit set adjust replace rename reschedule move reset put patch upsert"),
    _set("save write store assign approve reject grant enable lock unlock block mark resolve"),
)
_FETCHING = _set("get fetch visit open browse download click go navigate")
_WRITES = frozenset[str]().union(*_ADDING, *_REPEATABLE) | _set(
    """apply exchange return deploy restart rollback merge push commit provision scale confirm process
    subscribe unsubscribe redeem renew activate deactivate suspend restore trigger release void settle
    crear enviar borrar eliminar actualizar cancelar pagar reservar reembolsar criar atualizar excluir
    creer envoyer supprimer modifier annuler payer reserver rembourser erstelle erstellen sende senden
    loesche loeschen aendern buche buchen storniere stornieren erstatte erstatten ueberweisen invia crea"""
)
# These are as often the thing that is read: order_status, email_search.
_ALSO_NOUNS = _set(
    """order email mail message text file log record book credit debit charge refund payout issue post
    schedule transfer return exchange release commit purchase deposit store new open place process"""
)
_SELDOM_VERBS = _set("new file log record text message credit debit place open set mark close clear")
_READ_NOUNS = _set("status details detail info information history policy balance eligibility rate rates")
# The tools with which frameworks let a model end its turn.
_ENDINGS = _set("final_answer final_result finish submit done")
_COLLEAGUES = _set("agent agents human humans assistant operator specialist")
_HANDING_OVER = _set("transfer handoff hand delegate escalate")
_PEOPLE = _set("human humans person operator specialist supervisor live")
_CALLING_IN = _HANDING_OVER | _set("handover ask request call contact connect")


def name_words(name: str) -> list[str]:
    """`billing.issueRefund` gives billing, issue, refund."""
    spaced = (
        f" {letter}" if letter.isupper() and before.islower() else letter if letter.isalnum() else " "
        for before, letter in zip(f" {name}", name, strict=False)
    )
    return "".join(spaced).lower().split()


@memo(4096)
def verb_of(name: str) -> str | None:
    known = [word for word in name_words(name) if word in _READS or word in _WRITES]
    return next((word for word in known if word not in _ALSO_NOUNS), known[0] if known else None)


@memo(4096)
def effect_in_name(name: str) -> Effect | None:
    words, verb = name_words(name), verb_of(name)
    hands_over = _HANDING_OVER.intersection(words) and _COLLEAGUES.intersection(words)
    if hands_over or "_".join(words) in _ENDINGS:
        return "read"
    if verb in _READS:
        joined = any(a in ("and", "or") and b in _WRITES for a, b in pairwise(words))
        return "write" if joined else "read"
    if (verb is None or verb in _ALSO_NOUNS) and words and words[-1] in _READ_NOUNS:
        return "read"
    return "write" if verb else None


@memo(4096)
def hands_to_a_person(name: str) -> bool:
    words = set(name_words(name))
    return "escalate" in words or bool(words & _PEOPLE and words & _CALLING_IN)


def may_be_noun(name: str) -> bool:
    """Whether the only verb is as often a thing, as in credit_report."""
    return verb_of(name) in _ALSO_NOUNS


def is_repeatable(name: str) -> bool:
    return any(verb_of(name) in group for group in _REPEATABLE)


@memo(4096)
def verbs_like(name: str) -> frozenset[str]:
    """The verbs with which someone might ask for this tool."""
    verb = verb_of(name)
    groups = [group for group in (*_ADDING, *_REPEATABLE, _FETCHING) if verb in group]
    return frozenset([verb] if verb else name_words(name)[:1]).union(
        *(group - _SELDOM_VERBS for group in groups)
    )
