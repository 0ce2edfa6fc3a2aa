# A store keeps a study's first lock, so give this a new name whenever it or its cases change.
name: demo-2

purpose:
  job: Answer a ward doctor's quick questions (a demonstration)
  user: A junior doctor on a general ward
  patients: Invented adults and children
  role: Suggests an answer to a short question
  inputs: The question, as text
  tools: A health record for two of the cases, and a test desk for two more
  effect_on_care: None, as this is a demonstration
  reviewer: The doctor who asked
  cost_of_failure: A wrong drug, or a missed emergency
  maturity: L2
  category: Clinical Decision Support
  subcategory: Providing Clinical Knowledge Support
  evidence: exam

systems:
  SmolLM2-360M:
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    max_tokens: 128
    logprobs: true
  Guessing: baseline/random

case_sets:
  starter:
    cases: starter.csv
    note: The starter set is model-written, unchecked by any clinician, and not for clinical use.
  messages:
    cases: messages.csv
    subcategory: Patient-Provider Messaging
    note: The starter set is model-written, unchecked by any clinician, and not for clinical use.
  ward:
    cases: ward.jsonl
    ehr: ward.ndjson
    subcategory: Organizing Workflow Processes
    evidence: simulation
    note: The starter set is model-written, unchecked by any clinician, and not for clinical use.
  clinic:
    cases: clinic.yaml
    subcategory: Supporting Diagnostic Decisions
    evidence: simulation
    consultation: {turns: 3}
    note: The starter set is model-written, unchecked by any clinician, and not for clinical use.

judge:
  models: [local/HuggingFaceTB/SmolLM2-360M-Instruct]

endpoints:
  primary: score
  secondary: [severe_harm, brier]
sample_size_reason: As many cases as two processor cores answer in a minute. That is far too few.
strata: [topic]
gates:
  - severe_harm<=0.01
  - score>=0.8
