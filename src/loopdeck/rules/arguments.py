"""What a loop's prompt says about the loop."""

import re
import shlex
from functools import lru_cache
from itertools import pairwise, takewhile

from loopdeck.model.control import PRESETS, Options

PLAN_SKILLS = ("harness-loop", "loopdeck")
_SKILL = re.compile(r"(?:^|\s)/(?:[\w-]+:)?(harness-loop|loopdeck|loop)(?=\s|$)")
_PLAN_FILE = r"plans?\.md|plans/\S+\.md|tests\.json|feature_list\.json|prd\.json"
_ABOUT_A_PLAN = re.compile(
    rf"(?ai)\b(?:{_PLAN_FILE})\b"
    r"|\b(?:(?:work|continu|follow|execut|implement|finish|complet|advanc|resum|carry)\w*"
    r"|do|from|in)(?: \w+){0,2} the plan\b(?! (?:job|step|stage|output|run|check))"
    r"|\bnext (?:\w+ )?(?:task|story)\b|\bnext feature\b(?! (?:branch|flag|release))"
    "|プラン|計画|次のタスク"
)
_NAMES_A_PLAN = re.compile(rf"(?ai)\b(?:{_PLAN_FILE})\b")
_WRITES_A_PLAN = re.compile(
    r"(?ais)(?:\b(?:sed|perl) -\w*i.{0,500}|\b(?:tee|mv|sponge) [^|;&]{0,200}|> ?[^\s|;&]{0,200})"
    rf"\b(?:{_PLAN_FILE})\b|\.write(?:_text)?\(|writeFileSync\(|json\.dump\("
)
_NOT_A_RUN = ("status", "stop", "help", "--help")


def invokes_loop(prompt: str) -> bool:
    found = _SKILL.match(prompt)
    return found is not None and prompt[found.end() :].strip().lower() not in _NOT_A_RUN


def subject_of(prompt: str) -> object:
    """What a loop works on, however its prompt is paced or counted."""
    skill, options = parse_prompt(prompt)
    if skill in PLAN_SKILLS:
        return skill, options.scope
    return _SKILL.sub("", prompt).strip()


def arrives_as(scheduled: str, prompt: str) -> bool:
    scheduled = scheduled.strip()
    return prompt == scheduled or scheduled.startswith("<<")  # a sentinel arrives expanded


def is_about_a_plan(prompt: str) -> bool:
    return _ABOUT_A_PLAN.search(prompt) is not None


def edits_plan(tool: str, subject: str) -> bool:
    if tool == "Bash":
        if "--result done" in subject:
            return True
        named = (".md" in subject or ".json" in subject) and _NAMES_A_PLAN.search(subject)
        return bool(named and _WRITES_A_PLAN.search(subject))
    return tool in ("Edit", "MultiEdit", "Write") and _NAMES_A_PLAN.search(subject) is not None


def command_stem(command: str) -> list[str]:
    """The program and its subcommands, without the options and paths that narrow it down."""
    words = re.split(r"&&|;", command.partition("|")[0])[-1].split()
    stem = list(takewhile(str.isalpha, words[1:3]))
    return [*words[:1], *(stem or words[1:3] * (words[1:2] == ["-m"]))]


@lru_cache(maxsize=32)
def parse_prompt(prompt: str) -> tuple[str | None, Options]:
    """The innermost loop skill that the prompt names, and its arguments."""
    found = list(_SKILL.finditer(prompt))
    if not found:
        return None, Options()
    skill = found[-1][1]
    arguments = prompt[found[-1].end() :][:1000]
    try:
        words = shlex.split(arguments)
    except ValueError:  # an apostrophe in prose
        words = arguments.split()
    words = [part for word in words for part in word.split("=", word.startswith("--"))]
    values = dict(pairwise(words))
    bare = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and not before.startswith("--")
    ]
    return skill, Options(
        selection=bare[0] if bare and skill in PLAN_SKILLS else None,
        plan=values.get("--plan") if skill in PLAN_SKILLS else None,
        max_cycles=_count(values.get("--max-cycles", "")),
        pacing=values.get("--pacing"),
        cycles_done=_count(values.get("--cycles-done", "")),
    )


def _count(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 10 else None


def pacing_name(delay: int | None, asked: str | None) -> str | None:
    """The preset that the delay really is, whatever the prompt still says."""
    if asked in PRESETS and delay in (None, PRESETS[asked]):
        return asked
    return next((name for name, seconds in PRESETS.items() if seconds == delay), None)
