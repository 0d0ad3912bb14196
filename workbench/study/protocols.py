"""The protocols that a site uses or has read of, and how the approved rules compare with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

from diaries.errors import Refusal, did_you_mean
from rules.alerting.actions import LEARNED_ACTION, known_action
from rules.alerting.budget import Budget, Burden
from rules.alerting.policy import Alerter, AlertRule
from rules.language.printer import identity
from rules.planning.contrast import Differences, Shared, Warned, differences, only, shared
from rules.planning.protocol import Protocol, ProtocolRule
from rules.planning.starters import STARTERS, starter
from rules.scoring.assessment import Assessment, SetCounts, assess
from rules.scoring.intervals import Estimate, clinical_figures, drawn_together, estimate
from rules.scoring.scorer import Scorer
from rules.scoring.workload import burden
from workbench.notebook import shown
from workbench.study.configuring import write_settings
from workbench.study.core import By, Core
from workbench.study.deciding import Decided, Deciding
from workbench.study.view import View


class SetWorth(TypedDict):
    """A set of rules, as a clinic counts it."""

    counts: SetCounts
    figures: dict[str, Estimate]  # visits_caught_ahead, visits_caught, lead_days, alerts_per_100_days
    burden: Burden


class ListedRule(TypedDict):
    rule: str
    words: str
    action: str
    approved: bool  # the study has approved the same rule


class ListedProtocol(TypedDict):
    name: str
    source: str
    model_written: bool
    cooldown_days: int
    rules: list[ListedRule]
    problem: str  # why it cannot be scored, if so


class ListedNeed(TypedDict):
    key: str
    label: str
    many: bool
    optional: bool
    guess: list[str]
    choices: dict[str, str]  # each measure's name, and its title


class ListedStarter(TypedDict):
    name: str
    source: str
    needs: list[ListedNeed]


class Contrast(TypedDict):
    name: str
    patients: int
    on_test_patients: bool
    approved: SetWorth
    protocol: SetWorth
    differences: Differences  # the approved set less the protocol
    shared: Shared
    # The visits that only one warns of ahead. Test patients are never shown, so for them both are empty.
    only_approved: list[Warned]
    only_protocol: list[Warned]


class ComparedProtocol(ListedProtocol):
    contrasts: list[Contrast]  # on the development patients, and then on the test patients if they were consulted


@dataclass(frozen=True)
class Protocols:
    core: Core

    def listed(self) -> list[ListedProtocol]:
        """The study's protocols, with their rules in words."""
        view = self.core.view()
        return shown([_listed(name, protocol, view) for name, protocol in view.settings.protocols.items()], "listed")

    def starters(self) -> list[ListedStarter]:
        """The protocols that come with the program, with a guess at the measures that each needs."""
        matcher = self.core.view().data.development.matcher
        return [
            ListedStarter(
                name=each.name,
                source=each.source,
                needs=[
                    ListedNeed(
                        key=need.key,
                        label=need.label,
                        many=need.many,
                        optional=need.optional,
                        guess=[measure.name for measure in need.guess(matcher)],
                        choices={measure.name: measure.title for measure in need.choices(matcher)},
                    )
                    for need in each.needs
                ],
            )
            for each in STARTERS
        ]

    def drafted(self, starter_name: str, measures: Mapping[str, Sequence[str]] = {}) -> ListedProtocol:
        """What `add_starter` would add. Nothing is saved."""
        view = self.core.view()
        return _listed(starter(starter_name).name, _bound(starter_name, measures, view), view)

    def add_starter(
        self, starter_name: str, measures: Mapping[str, Sequence[str]] = {}, name: str = "", **by: Unpack[By]
    ) -> ListedProtocol:
        """Bind a starter to the study's measures, such as `add_starter("NEWS", {"pulse": ["heart_rate"]})`."""
        return self._save(name or starter(starter_name).name, _bound(starter_name, measures, self.core.view()), by)

    def add(
        self,
        name: str,
        rules: Sequence[str | tuple[str, str]],
        source: str = "",
        cooldown_days: int | None = None,
        **by: Unpack[By],
    ) -> ListedProtocol:
        """A site's own protocol. A rule is its text, or its text and action. The cooldown defaults to the study's."""
        pairs = [(rule, LEARNED_ACTION) if isinstance(rule, str) else rule for rule in rules]
        if not pairs:
            raise Refusal("A protocol needs at least one rule.")
        values = {"source": source, "cooldown_days": cooldown_days}
        listed = [{"rule": text, "action": action} for text, action in pairs]
        return self._save(name, Protocol.checked(values | {"rules": listed}, "The protocol"), by)

    def remove(self, name: str, **by: Unpack[By]) -> None:
        """Rules that were adopted from it stay."""
        self._write(_known(name, self.core.view()), None, by)

    def adopt(self, name: str, number: int, **by: Unpack[By]) -> Decided:
        """Add the protocol's rule, counted from 1, as an expert's own."""
        view = self.core.view()
        name = _known(name, view)
        rules = view.settings.protocols[name].rules
        if not 1 <= number <= len(rules):
            raise Refusal(f"The protocol {name} has rules 1 to {len(rules)}.")
        by["reason"] = by.get("reason") or f"Adopted from the protocol {name}"
        return Deciding(self.core).add(rules[number - 1].rule, rules[number - 1].action, **by)

    def compare(self, name: str, on_test_patients: bool = False, **by: Unpack[By]) -> Contrast:
        """The approved set against a protocol, on the same patients. Looks at the test patients are logged."""
        view = self.core.view()
        name = _known(name, view)
        alerter = alerter_of(view.settings.protocols[name], view)
        scorer = view.data.test if on_test_patients else view.data.development
        if scorer is None:
            raise Refusal("This study has no test patients.")
        if on_test_patients:
            self.core.consult(view, f"the protocol {name}", alerter, by)
            if view.alerter.rules:
                self.core.consult(view, "the approved set", view.alerter, by)
        return shown(_contrast(name, view, scorer), "compare")

    def _save(self, name: str, protocol: Protocol, by: By) -> ListedProtocol:
        view, name = self.core.view(), " ".join(name.split())
        if not 1 <= len(name) <= 60:
            raise Refusal("Give the protocol a name of up to 60 characters.")
        rules = [ProtocolRule(rule=str(r.condition), action=r.action) for r in alerter_of(protocol, view).rules]
        protocol = protocol.model_copy(update={"rules": rules})
        self._write(name, protocol, by)
        return _listed(name, protocol, view)

    def _write(self, name: str, protocol: Protocol | None, by: By) -> None:
        author = self.core.author(by)
        with self.core.store.writing() as writer:
            settings = writer.state.settings
            protocols = {
                known: each for known, each in settings.protocols.items() if known.casefold() != name.casefold()
            }
            if protocol and len(protocols) < len(settings.protocols):
                raise Refusal(f"There is already a protocol {name}. Remove it first, or choose another name.")
            new = settings.changed({"protocols": protocols | ({name: protocol} if protocol else {})}, replace=True)
            write_settings(writer, new, self.core.view(writer.state).data.files, author)


def compared_protocols(view: View) -> list[ComparedProtocol]:
    """Each protocol that can be scored, on the development patients."""
    listed = (_listed(name, protocol, view) for name, protocol in view.settings.protocols.items())
    return [
        ComparedProtocol(**each, contrasts=[_contrast(each["name"], view, view.data.development)])
        for each in listed
        if not each["problem"]
    ]


def _contrast(name: str, view: View, scorer: Scorer) -> Contrast:
    alerter, on_test_patients = alerter_of(view.settings.protocols[name], view), scorer is view.data.test
    ours, theirs = (
        assess(each, scorer, view.costs) if on_test_patients else view.assessed(each)
        for each in (view.alerter, alerter)
    )
    return Contrast(
        name=name,
        patients=len(scorer.cohort.patients),
        on_test_patients=on_test_patients,
        approved=set_worth(ours, view.settings.budget),
        protocol=set_worth(theirs, view.settings.budget),
        differences=differences(ours, theirs),
        shared=shared(ours, theirs),
        only_approved=[] if on_test_patients else only(ours, theirs, scorer.matcher),
        only_protocol=[] if on_test_patients else only(theirs, ours, scorer.matcher),
    )


def set_worth(assessment: Assessment, budget: Budget) -> SetWorth:
    (draws,) = drawn_together([assessment])
    return SetWorth(
        counts=assessment.as_dict(),
        figures={name: estimate(values) for name, values in clinical_figures(draws).items() if name != "visits"},
        burden=burden(assessment, budget),
    )


def alerter_of(protocol: Protocol, view: View) -> Alerter:
    """It looks for silence as the study does, so that both are counted over the same days, and escalates nothing."""
    rules = tuple(
        AlertRule(number, view.data.rule(each.rule), known_action(each.action, list(view.settings.actions)))
        for number, each in enumerate(protocol.rules, 1)
    )
    policy = view.settings.policy.model_copy(update={"cooldown_days": _cooldown(protocol, view), "escalate_to": ""})
    return replace(view.alerter, rules=rules, policy=policy)


def _cooldown(protocol: Protocol, view: View) -> int:
    return view.settings.policy.cooldown_days if protocol.cooldown_days is None else protocol.cooldown_days


def _bound(starter_name: str, measures: Mapping[str, Sequence[str]], view: View) -> Protocol:
    return starter(starter_name).protocol(measures, view.data.development.matcher, list(view.settings.actions))


def _known(name: str, view: View) -> str:
    names = list(view.settings.protocols)
    for known in names:
        if known.casefold() == name.strip().casefold():
            return known
    raise Refusal(f"There is no protocol {name}.{did_you_mean(name, names)}")


def _listed(name: str, protocol: Protocol, view: View) -> ListedProtocol:
    try:
        alerter_of(protocol, view)
        problem = ""
    except Refusal as refusal:
        problem = str(refusal).splitlines()[0]
    approved = set(map(identity, view.approved.values()))

    def listed(each: ProtocolRule) -> ListedRule:
        rule = view.data.parsed(each.rule)
        words = view.data.words(each.rule) if rule else each.rule
        return ListedRule(
            rule=each.rule, words=words, action=each.action, approved=bool(rule and identity(rule) in approved)
        )

    return ListedProtocol(
        name=name,
        source=protocol.source,
        model_written=protocol.model_written,
        cooldown_days=_cooldown(protocol, view),
        rules=list(map(listed, protocol.rules)),
        problem=problem,
    )
