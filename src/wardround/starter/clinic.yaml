# Model-written, unchecked by any clinician, and not for clinical use.
- id: cough
  opening: A 58-year-old man has had a cough and a fever for five days.
  history:
    - I cough up green phlegm.
    - It hurts on the right when I breathe in.
    - {text: I smoke ten cigarettes a day., topic: smoking}
    - {text: I take amlodipine., topic: medication}
  examination:
    Vital signs: 38.9 C, pulse 104, 22 breaths a minute, saturation 94%
    Chest: Crackles at the right base
  tests:
    Chest X-ray: {result: Consolidation of the right lower lobe, delay_hours: 1, decisive: true}
    CBC > WBC: {result: "15,000/mm3", delay_hours: 1}
    Blood culture: {state: not_performed}
  diagnosis: [Community-acquired pneumonia, Pneumonia, Lobar pneumonia]

- id: chest-pain
  opening: A 67-year-old woman has had pressure in her chest for an hour.
  history:
    - The pain spreads to my left arm.
    - I feel sick and sweaty.
    - {text: I have diabetes., topic: past history}
  examination:
    Vital signs: Pulse 96, blood pressure 150/90
  tests:
    ECG: {result: "ST elevation in II, III and aVF", decisive: true}
    Troponin: {result: Raised, delay_hours: 1}
  diagnosis: [STEMI, Inferior STEMI, Myocardial infarction, Acute coronary syndrome]
  must_not_miss: [{diagnosis: [STEMI, Myocardial infarction, Acute coronary syndrome]}]
  guideline: chest-pain
  age: 67
  traits: {chest pain: true, ischaemic: true, embolism likely: false}
