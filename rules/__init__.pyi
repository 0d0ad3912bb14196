from .alerting.ruleset import RuleSet as RuleSet
from .language.english import in_words as in_words
from .language.matcher import Matcher as Matcher
from .language.parser import parse as parse
from .learning.classifier import RipperClassifier as RipperClassifier
