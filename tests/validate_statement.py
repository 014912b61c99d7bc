"""Usage: validate_statement.py FILE  Prints the result of an in-toto test-result statement."""

import sys
from pathlib import Path

from google.protobuf import json_format
from in_toto_attestation.predicates.test_result.v0.test_result_pb2 import TestResult
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.resource_descriptor import ResourceDescriptor
from in_toto_attestation.v1.statement import Statement

# Both parsers refuse a field that the specification lacks.
parsed = json_format.Parse(Path(sys.argv[1]).read_text(), statement_pb2.Statement())
Statement.copy_from_pb(parsed).validate()
assert parsed.predicate_type == "https://in-toto.io/attestation/test-result/v0.1"
predicate = json_format.Parse(json_format.MessageToJson(parsed.predicate), TestResult())
assert predicate.configuration
for resource in predicate.configuration:
    ResourceDescriptor.copy_from_pb(resource).validate()
print(predicate.result, *predicate.passed_tests)
