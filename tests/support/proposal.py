"""Reads what `outbox init` prints, and answers its questions as a user would."""

import re

_QUESTION = re.compile(r'^ *# DECIDE: .*\n(?: *# (?!\w+ = ").*\n)*(?: *# (\w+) = "(.*)";\n|\n)', re.MULTILINE)


def group(config: str, name: str) -> dict[str, str]:
    """The settings of a group that are not commented out."""
    body = re.search(rf"^{name} = {{\n(.*?)^}};", config, re.DOTALL | re.MULTILINE)
    return dict(re.findall(r'^ *(\w+) = "(.*)";$', body[1], re.MULTILINE)) if body else {}


def _questions(config: str) -> list[re.Match[str]]:
    found = list(_QUESTION.finditer(config))
    assert len(found) == config.count("# DECIDE:"), f"a question stands above an active setting:\n{config}"
    return found


def questions(config: str) -> list[str]:
    return [re.sub(r"\s*\n *#", "", question[0]).strip() for question in _questions(config)]


def suggestions(config: str) -> dict[str, str]:
    """The settings that stand commented out below the questions."""
    return {question[1]: question[2] for question in _questions(config) if question[1]}


def answered(config: str, **settings: str) -> str:
    """Gives each setting that is asked for, by default as suggested, and deletes the other questions."""

    def answer(question: re.Match[str]) -> str:
        name = question[1]
        return f'{question[0]}    {name} = "{settings.get(name, question[2])}";\n' if name else ""

    return _QUESTION.sub(answer, config)
