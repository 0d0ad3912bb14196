"""The knowledge base as XML. Each field is an attribute, and each list holds child elements."""

from typing import Any
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from defusedxml.ElementTree import fromstring

from diaries.errors import Refusal
from rules.causes.base import KnowledgeBase

LARGEST_XML = 5_000_000
_ROOT = "knowledge-base"
_LISTS = {"cause": "causes", "symptom": "symptoms", "property": "properties", "susceptibility": "susceptibilities"}


def as_xml(base: KnowledgeBase) -> str:
    def element(tag: str, fields: dict[str, Any]) -> Element:
        made = Element(tag, {key: str(value) for key, value in fields.items() if not isinstance(value, list)})
        made.extend(element(child, item) for child, key in _LISTS.items() for item in fields.get(key, ()))
        return made

    root = element(_ROOT, base.model_dump())
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True).decode() + "\n"


def from_xml(content: bytes, name: str) -> KnowledgeBase:
    def fields(element: Element, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {key: value for key, value in element.items() if key not in _LISTS.values()}
        for child in element:
            if child.tag not in _LISTS or depth > 2:
                raise Refusal(f"{name}: <{child.tag}> does not belong inside <{element.tag}>.")
            found.setdefault(_LISTS[child.tag], []).append(fields(child, depth + 1))
        return found

    if len(content) > LARGEST_XML:
        raise Refusal(f"{name} is larger than {LARGEST_XML // 10**6} MB, which is the limit.")
    try:
        root = fromstring(content, forbid_dtd=True)
    except (ParseError, ValueError, LookupError) as error:
        raise Refusal(f"{name} is not plain, well-formed XML: {error}") from None
    if root.tag != _ROOT:
        raise Refusal(f"{name} must start with <{_ROOT}>, not <{root.tag}>.")
    return KnowledgeBase.checked(fields(root, 0), name)
