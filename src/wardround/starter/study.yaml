# A store keeps a study's first lock, so give this a new name whenever it or its cases change.
name: demo-3

purpose:
  job: Answer a ward doctor's quick questions (a demonstration)
  user: A junior doctor on a general ward
  patients: Invented adults and children
  role: Suggests an answer to a short question
  inputs: The question, as text
  tools: A health record, a test desk or X-ray tools, for a few of the cases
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
    options: {omit_images: true}
  Guessing: baseline/random

case_sets:
  starter:
    cases: starter.csv
    note: &note The starter set is model-written, unchecked by any clinician, and not for clinical use.
  messages:
    cases: messages.csv
    subcategory: Patient-Provider Messaging
    note: *note
  ward:
    cases: ward.jsonl
    ehr: ward.ndjson
    subcategory: Organizing Workflow Processes
    evidence: simulation
    note: *note
  clinic:
    cases: clinic.yaml
    subcategory: Supporting Diagnostic Decisions
    evidence: simulation
    consultation: {turns: 3}
    note: *note
  letters:
    cases: letters.csv
    subcategory: Documenting Diagnostic Reports
    note: *note
  film:
    cases: film.csv
    subcategory: Supporting Diagnostic Decisions
    interface: text
    note: This film is a drawing, so the validity gate must admit no measurement of it.
  spoken:
    cases: spoken.csv
    subcategory: Documenting Patient Visits
    settings: {transcriber: openai/whisper-base}
    note: *note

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
