// Reads a JSON list of FHIR R4 resources, and writes the list of each one's faults.
// Medplum checks structure and invariants, the JSON Schema checks forms, and HL7's lists check codes such as a status.
const { readFileSync } = require("node:fs");
const { getDataType, indexStructureDefinitionBundle, validateResource } = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const Ajv = require("ajv");

for (const part of ["types", "resources"]) {
  indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${part}.json`));
}
const { definitions } = readJson("fhir/r4/fhir.schema.json");
definitions.Resource = definitions.ResourceList = { type: "object" }; // entries are checked one by one
const ajv = new Ajv({ strict: false, validateSchema: false, unicodeRegExp: false });
ajv.addSchema({ definitions }, "fhir");
const terms = new Map(readJson("fhir/r4/valuesets.json").entry.map(({ resource }) => [resource.url, resource]));

function unlistedCodes(resource) {
  const { elements } = getDataType(resource.resourceType);
  const codes = (concepts = []) => concepts.flatMap((each) => [each.code, ...codes(each.concept)]);
  return Object.keys(resource).filter((name) => {
    const binding = elements[name]?.binding;
    if (binding?.strength !== "required") return false;
    const { include } = terms.get(binding.valueSet.split("|")[0]).compose;
    return !include.some((part) => codes(part.concept ?? terms.get(part.system).concept).includes(resource[name]));
  });
}

function faults(resource) {
  const found = (resource.entry ?? []).flatMap((entry) => faults(entry.resource));
  found.push(...unlistedCodes(resource).map((name) => `${name} is not in its value set`));
  const fits = ajv.getSchema(`fhir#/definitions/${resource.resourceType}`);
  if (!fits(resource)) found.push(ajv.errorsText(fits.errors));
  try {
    found.push(...validateResource(resource).map((issue) => issue.details.text));
  } catch (error) {
    found.push(error.message);
  }
  return found;
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(faults)));
