"""matplotlib's SVG, made fit to share a page with other charts."""

import re
from xml.etree import ElementTree

INK = "#010203"  # stands for the colour of the text around the chart

_LINK = "{http://www.w3.org/1999/xlink}href"


def inline(document: str, description: str) -> str:
    """Without ids, which would clash, and without a style sheet, which would apply to the page."""
    root = ElementTree.fromstring(document)
    outlines = {f"#{each.get('id')}": each.get("d", "") for each in root.iterfind(".//{*}defs/*")}
    for element in root.iter():
        element[:] = [child for child in element if not child.tag.endswith(("defs", "metadata"))]
        element.tag = element.tag.partition("}")[2]
        attributes = element.attrib
        for name in ("id", "clip-path"):  # the charts' limits take in all that they draw
            attributes.pop(name, None)
        if element.tag == "use":
            element.tag, attributes["d"] = "path", outlines[attributes.pop(_LINK)]
            attributes["transform"] = f"translate({attributes.pop('x')} {attributes.pop('y')})"
        elif element.tag == "image":
            attributes["href"] = attributes.pop(_LINK)
        if "style" in attributes:
            attributes["style"] = attributes["style"].replace(INK, "currentColor")
        if element.tag != "text":
            element.text = None
        if "d" in attributes:
            attributes["d"] = re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", attributes["d"]))
        element.tail = None
    root.attrib.update({"class": "chart", "role": "img", "aria-label": description})
    return ElementTree.tostring(root, encoding="unicode")
