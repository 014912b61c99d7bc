"""Usage: validate_sbom.py FILE...  Each file's name ends with .cdx.json or .spdx.json."""

import json
import sys
from pathlib import Path

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from ntia_conformance_checker import SbomChecker
from packageurl import PackageURL
from spdx_tools.spdx.parser.parse_anything import parse_file
from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document


def check_purl(text):
    parsed = PackageURL.from_string(text)
    assert parsed.version, text
    assert PackageURL.from_string(parsed.to_string()) == parsed, text


def check_cyclonedx(path):
    text = Path(path).read_text()
    fault = JsonStrictValidator(SchemaVersion.V1_6).validate_str(text)
    assert fault is None, fault
    # The schema lets malformed purls and dangling references through.
    bom = json.loads(text)
    components = [bom["metadata"]["component"], *bom["components"]]
    references = [component["bom-ref"] for component in components]
    assert len(set(references)) == len(references), references
    for component in components:
        check_purl(component["purl"])
        assert component["version"] and component["supplier"]["name"], component
    nodes = [node["ref"] for node in bom["dependencies"]]
    assert sorted(nodes) == sorted(references), nodes
    needed = {name for node in bom["dependencies"] for name in node["dependsOn"]}
    assert needed == set(references[1:]), needed
    for composition in bom.get("compositions", []):
        assert set(composition["assemblies"] + composition["dependencies"]) <= set(references)


def check_spdx(path):
    document = parse_file(path)
    faults = validate_full_spdx_document(document)
    assert not faults, [fault.validation_message for fault in faults]
    assert SbomChecker(path).compliant, "it lacks one of NTIA's minimum elements"
    for package in document.packages:
        for reference in package.external_references:
            check_purl(reference.locator)


for path in sys.argv[1:]:
    (check_spdx if path.endswith(".spdx.json") else check_cyclonedx)(path)
print(len(sys.argv) - 1, "valid")
