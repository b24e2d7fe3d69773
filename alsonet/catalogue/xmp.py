"""XMP: what a file or its sidecar says of it, and a caption added to a sidecar."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from alsonet.common.errors import InputError, first_line
from alsonet.data.folders import XMP

MAX_BYTES = 16 * 2**20
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "iptcExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "alsonet": "urn:alsonet:xmp:1/",
}
DESCRIPTIONS = ("dc:description", "tiff:ImageDescription")
KEYWORDS = (
    *("dc:title", "dc:subject", "digiKam:TagsList", "lr:hierarchicalSubject"),
    *("photoshop:Headline", "photoshop:City", "photoshop:Country"),
    *("iptcExt:PersonInImage", "mwg-rs:Name"),
)
DATES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
# The description as we wrote it, so that any edit of it is known; and the model, if one wrote it.
WRITTEN, DRAFTED_BY = "alsonet:Description", "alsonet:DraftedBy"
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"><rdf:Description rdf:about=""/></rdf:RDF>
</x:xmpmeta>""".encode()
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def sidecars_of(clip: Path, listed: Collection[str] | None = None) -> list[Path]:
    """`a.jpg.xmp` and then `a.xmp`, if they are among the `listed` files, or else on the disk."""
    if listed is not None and not listed:
        return []
    stems = dict.fromkeys([name := str(clip), os.path.splitext(name)[0]])  # noqa: PTH122
    names = (stem + suffix for stem in stems for suffix in (XMP, XMP.upper()))
    return [Path(n) for n in names if (os.path.isfile(n) if listed is None else n in listed)]  # noqa: PTH113


class Packet:
    """One XMP document. `source` names it in an error."""

    def __init__(self, data: bytes, source: Path) -> None:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        try:
            self._tree = etree.fromstring(data.rstrip(b"\0") or EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise InputError(f"{source}: its XMP cannot be read ({first_line(error)})") from None
        if self._tree.find(f".//{_tag('rdf:Description')}") is None:
            raise InputError(f"{source}: holds no XMP")

    @classmethod
    def at(cls, sidecar: Path) -> "Packet":
        if sidecar.stat().st_size > MAX_BYTES:
            raise InputError(f"{sidecar}: larger than the limit of {MAX_BYTES // 2**20} MB")
        return cls(sidecar.read_bytes(), sidecar)

    def texts(self, *names: str) -> list[str]:
        """Of these properties, in their order. Each may be an attribute or an element."""
        found = [text.strip() for name in names for text in self._values(name)]
        return list(filter(None, found))

    def describe(self, caption: str, drafted_by: str) -> None:
        """In place of the description that we wrote before, and of a manager's copies of that.

        An empty caption only takes those away.
        """
        from lxml import etree

        caption, earlier = NOT_IN_XML.sub(" ", caption), self.texts(WRITTEN)
        own = [_tag(name) for name in ("dc:description", WRITTEN, DRAFTED_BY)]
        etree.strip_elements(self._tree, *own, with_tail=False)
        etree.strip_attributes(self._tree, *own)
        for element in self._tree.iter(etree.Element):
            if (element.text or "").strip() in earlier:
                element.text = caption
            element.attrib.update({k: caption for k, v in element.items() if v.strip() in earlier})

        if not caption:
            return

        def add(parent: Any, name: str) -> Any:
            prefix = name.partition(":")[0]
            return etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})

        about = self._tree.find(f".//{_tag('rdf:Description')}")
        item = add(add(add(about, "dc:description"), "rdf:Alt"), "rdf:li")
        item.set(LANGUAGE, "x-default")
        item.text = add(about, WRITTEN).text = caption
        add(about, DRAFTED_BY).text = drafted_by

    def __bytes__(self) -> bytes:
        from lxml import etree

        return bytes(etree.tostring(self._tree, encoding="utf-8")) + b"\n"

    def _values(self, name: str) -> Iterator[str]:
        ask = f"//@{name} | //{name}/text() | //{name}/*/rdf:li/text()"
        return map(str, self._tree.xpath(ask, namespaces=NAMESPACES))


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"
