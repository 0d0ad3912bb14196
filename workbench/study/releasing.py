"""Numbered, immutable releases of the approved set."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import pandas as pd

from diaries.cohort import Cohort
from diaries.days import iso_date
from diaries.errors import Refusal
from rules.alerting.actions import NO_RISK
from rules.alerting.explaining import alert_table
from rules.alerting.ruleset import RuleSet
from rules.evidence.evaluation import workload
from sessions.entries.decisions import Decision
from sessions.entries.releases import SignOff
from sessions.entries.settings import CausesApproved, SettingsChange
from sessions.log import Author
from sessions.review import ACCEPTED, Stale
from sessions.state import State
from sessions.store import Writer
from workbench.output import write_text
from workbench.study.configuring import write_settings
from workbench.study.core import By, Core, FilePath
from workbench.study.deciding import record
from workbench.study.drafting import made_release

FORMATS = ("json", "sql", "html")


@dataclass(frozen=True)
class Releasing:
    core: Core

    def release(self, seen: int | None = None, **by: Unpack[By]) -> RuleSet:
        """Sign off the approved rules. With `seen`, a position in the log, it is refused if they changed since."""
        with self.core.store.writing() as writer:
            if seen is not None and any(
                isinstance(entry.body, Decision | SettingsChange) for entry in writer.state.log[seen:]
            ):
                raise Stale("Rules or settings changed while this page was open. Check the set again, then release.")
            return self._release(writer, self.core.author(by, "release"))

    def releases(self) -> list[dict[str, Any]]:
        listed = self.core.store.state().releases
        return [
            {"release": e.body.release, "at": e.at, "who": e.who, "rules": e.body.rules, "hash": e.body.hash}
            for e in listed
        ]

    def ruleset(self, release: int | None = None) -> RuleSet:
        """The newest release, or an older one."""
        if not (newest := len(self.core.store.state().releases)):
            raise Refusal("Nothing has been released yet. Run workbench release first.")
        return RuleSet(self.core.store.release(newest if release is None else release))

    def export(
        self, path: FilePath | None = None, format: str = "json", dialect: str = "duckdb", release: int | None = None
    ) -> str:
        """Gives the text, and writes it to `path` if there is one."""
        ruleset = self.ruleset(release)
        if format == "json":
            text = ruleset.release.model_dump_json(indent=1) + "\n"
        elif format == "sql":
            from rules.export.sql import as_sql

            text = as_sql(ruleset, dialect)
        elif format == "html":
            from workbench.documents.pages import rendered

            text = rendered("protocol.html", release=ruleset.release)
        else:
            raise Refusal(f"There is no format {format}. Choose {', '.join(FORMATS)}.")
        if path is not None:
            write_text(path, text, self.core.path)
        return text

    def alerts(self, cooldown: bool = True) -> pd.DataFrame:
        """What the approved rules raise on the development patients, in the form that `RuleSet.alerts` gives."""
        view = self.core.view()
        matcher = view.data.development.matcher
        return alert_table(view.alerter, view.alerter.alerts(matcher, cooldown), matcher).reset_index(drop=True)

    def workload(self) -> list[dict[str, Any]]:
        """The approved set's alerts by action and recipient, on the development patients."""
        view = self.core.view()
        return workload(view.alerter, view.data.development)

    def compare_releases(self, old: int, new: int) -> dict[str, Any]:
        """What differs, and the alerts gained and lost on today's development patients."""
        cohort, sets = self.core.view().data.development.cohort, (self.ruleset(old), self.ruleset(new))
        before, after = ({rule.id: rule for rule in ruleset.release.rules} for ruleset in sets)
        both = pd.DataFrame({"was": _actions(sets[0], cohort), "now": _actions(sets[1], cohort)}).fillna("")
        both = both[both["was"] != both["now"]]
        alerts = [
            {
                "patient": cohort.days.patient_ids[cohort.days.patient[row]],
                "date": iso_date(cohort.days.day[row]),
                "before": was,
                "after": now,
                "positive_day": bool(cohort.positive[row]),
            }
            for row, was, now in both.itertuples()
        ]

        def shown(rule: Any) -> dict[str, Any]:
            return rule.model_dump(include={"id", "rule", "words", "action", "mandatory", "problem"})

        return {
            "added": [shown(rule) for id_, rule in after.items() if id_ not in before],
            "removed": [shown(rule) for id_, rule in before.items() if id_ not in after],
            "changed": [
                {"before": shown(before[id_]), "after": shown(rule)}
                for id_, rule in after.items()
                if id_ in before and shown(rule) != shown(before[id_])
            ],
            "settings_changed": [
                key
                for key in ("actions", "policy", "causes")
                if getattr(sets[0].release, key) != getattr(sets[1].release, key)
            ],
            "gained": [alert for alert in alerts if not alert["before"]],
            "lost": [alert for alert in alerts if not alert["after"]],
            "other_action": [alert for alert in alerts if alert["before"] and alert["after"]],
        }

    def restore(self, release: int, **by: Unpack[By]) -> RuleSet:
        """Bring rules, actions, policy and knowledge back to an older release, and release that anew."""
        author, position = self.core.author(by, "release"), self.core.store.release(release).log_position
        with self.core.store.writing() as writer:
            then, now = State().after(writer.state.log[:position]), writer.state.settings
            earlier = {key: then.settings.values[key] for key in ("policy", "knowledge", "causes")}
            settings = now.changed(earlier, replace=True).changed({"actions": then.settings.values["actions"]})
            write_settings(writer, settings, self.core.view(writer.state).data.files, author)
            view, released = self.core.view(writer.state), {rule.id: rule for rule in then.approved}
            for rule in view.state.rules.values():
                if rule.id in released and rule != released[rule.id]:
                    record(writer, view, author, "restore", rule, rule.restored(released[rule.id]))
                elif rule.id not in released and view.state.status(rule) == ACCEPTED and rule.action != NO_RISK:
                    record(writer, view, author, "restore", rule, replace(rule, accepts=(), withdrawn=True))
            if short := [id_ for id_ in released if writer.state.status(writer.state.rules[id_]) != ACCEPTED]:
                raise Refusal(f"Rule {short[0]} had fewer approvals then than the study asks for now.")
            if then.causes_approved_by and not writer.state.causes_approved_by:
                writer.append(author, CausesApproved())
            return self._release(writer, author)

    def _release(self, writer: Writer, author: Author) -> RuleSet:
        view = self.core.view(writer.state)
        for rule in view.state.approved:
            if rule.id not in view.approved and rule.action != NO_RISK:
                raise Refusal(f"Approved rule {rule.id} cannot run: {view.data.read(rule.text)[1]} Edit or reject it.")
        if not view.alerter.rules:
            raise Refusal("No rule is approved, so there is nothing to release.")
        consulted = view.consultation(view.alerter) if view.data.test else None
        release = made_release(view, author, len(view.state.consulted | {consulted} - {None}))
        writer.add_release(release)
        ids = [rule.id for rule in release.rules]
        writer.append(
            author, SignOff(release=release.release, hash=release.content_hash, rules=ids, consulted=consulted)
        )
        return RuleSet(release)


def _actions(ruleset: RuleSet, cohort: Cohort) -> pd.Series:
    for column in ruleset.catalogue:
        if not column.formula and (
            column.name not in cohort.days.catalogue or cohort.days.catalogue[column.name].kind != column.kind
        ):
            raise Refusal(f"Release {ruleset.release.release} needs {column.name}, which the newest data lacks.")
    return ruleset.scored_days(cohort.days)["action"]
