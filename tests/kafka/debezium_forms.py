"""Debezium's JSON events as the messages that Kafka Connect's converters would make of them."""

import base64
import json

from tests.kafka.topics import avro

PLAIN = {"int8": "int", "int16": "int", "int32": "int", "int64": "long"}
DECIMAL = "org.apache.kafka.connect.data.Decimal"


def avro_schema(schema, defined):
    """As Confluent's AvroConverter maps a schema of Connect's."""
    kind, name = schema["type"], schema.get("name")
    mapped = {"type": PLAIN.get(kind, kind)} | ({"connect.name": name} if name else {})
    if kind == "array":
        mapped["items"] = avro_schema(schema["items"], defined)
    elif kind == "struct" and name in defined:
        mapped = name
    elif kind == "struct":
        defined.add(name)
        fields = [avro_field(field, defined) for field in schema["fields"]]
        mapped |= {"type": "record", "name": name, "fields": fields}
    elif name == DECIMAL:
        parameters = schema["parameters"]
        mapped |= {"logicalType": "decimal", "scale": int(parameters["scale"])}
        mapped["precision"] = int(parameters.get("connect.decimal.precision", 64))
    if not schema["optional"]:
        return mapped
    return [mapped, "null"] if "default" in schema else ["null", mapped]


def avro_field(schema, defined):
    field = {"name": schema["field"], "type": avro_schema(schema, defined)}
    has_default = schema["optional"] or "default" in schema
    return field | ({"default": schema.get("default")} if has_default else {})


def avro_value(schema, value):
    kind = schema["type"]
    if value is None:
        return None
    if kind == "struct":
        return {each["field"]: avro_value(each, value[each["field"]]) for each in schema["fields"]}
    if kind == "array":
        return [avro_value(schema["items"], item) for item in value]
    if kind == "bytes":
        return base64.b64decode(value)
    return float(value) if kind in ("float", "double") else value


def messages_of(lines, form, registry):
    """The lines have their schemas. Each table's key is an integer `id`."""
    serializers = {}

    def convert(schema, payload):
        if form != "avro":
            return {"schema": schema, "payload": payload} if form == "wrapped" else payload
        text = json.dumps(schema)
        if text not in serializers:
            serializers[text] = avro(registry, avro_schema(schema, set()))
        return serializers[text](avro_value(schema, payload))

    field = {"type": "int32", "optional": False, "field": "id"}
    key_schema = {"type": "struct", "name": "shop.Key", "optional": False, "fields": [field]}
    number = None
    for event in map(json.loads, lines):
        if event:
            number = (event["payload"]["after"] or event["payload"]["before"])["id"]
        value = event and convert(event["schema"], event["payload"])
        yield number, convert(key_schema, {"id": number}), value
