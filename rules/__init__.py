"""What a rule is, where it fires, how it is learned and what it is worth."""

lazy from rules.alerting.ruleset import RuleSet
lazy from rules.language.english import in_words
lazy from rules.language.matcher import Matcher
lazy from rules.language.parser import parse
lazy from rules.learning.classifier import RipperClassifier

__all__ = ["Matcher", "RipperClassifier", "RuleSet", "in_words", "parse"]
