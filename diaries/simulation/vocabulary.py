"""The words of the simulated cohort. Model-written; not clinical guidance."""

SYMPTOMS = """
    fatigue nausea pain insomnia appetite_loss constipation diarrhoea headache neuropathy taste_change
    dry_mouth cough mouth_sores anxiety vomiting dizziness hot_flushes joint_pain muscle_pain rash
    breathlessness fever chills heartburn bloating abdominal_pain back_pain bone_pain itching dry_skin
    hair_loss nail_changes low_mood poor_concentration night_sweats palpitations leg_swelling chest_pain
    sore_throat watery_eyes blurred_vision tinnitus nosebleed bruising hand_foot_syndrome
    swallowing_trouble hoarseness low_urine_output burning_urination confusion
""".split()  # noqa: SIM905  (commonest first)

SUPPORTIVE_DRUGS = ("paracetamol", "ondansetron", "dexamethasone", "pantoprazole", "ibuprofen", "loperamide")

# Tumour: its share of patients, its regimens as (drugs, days per cycle), and findings for the diagnosis.
TUMOURS = {
    "breast": (
        0.45,
        ((("endoxan", "epirubicin"), 21), (("paclitaxel",), 7), (("docetaxel", "trastuzumab"), 21)),
        ("clip marker placed", "lymphangiosis of the skin", "HER2 positive", "triple negative"),
    ),
    "colon": (
        0.2,
        ((("oxaliplatin", "fluorouracil"), 14), (("irinotecan", "fluorouracil"), 14)),
        ("liver metastases", "stoma after resection", "KRAS mutation"),
    ),
    "lung": (
        0.2,
        ((("cisplatin", "pemetrexed"), 21), (("carboplatin", "pembrolizumab"), 21)),
        ("pleural effusion", "lymphangiosis of the lung", "known COPD"),
    ),
    "prostate": (0.08, ((("docetaxel",), 21),), ("bone metastases", "castration resistant")),
    "lymphoma": (0.07, ((("endoxan", "rituximab"), 21),), ("bulky disease", "marrow involvement")),
}
COMORBIDITIES = ("Type 2 diabetes", "Hypertension", "Heart failure", "Chronic kidney disease", "Hypothyroidism")

NOTE_OPENINGS = (
    "Slept well", "Slept badly", "A quiet day", "Felt tired", "A bit better than yesterday", "Not a good day",
    "Ate normally", "No appetite", "Drank plenty of tea", "No fever", "Stayed in bed until noon", "Feeling hopeful",
    "Infusion went fine", "Blood test done", "Food tastes of metal", "Fingers are tingling", "Took a painkiller",
)  # fmt: skip
NOTE_ACTIVITIES = (
    "Went for a walk", "Worked in the garden", "Did the shopping", "Cooked soup", "Read a book", "Watched a film",
    "Played cards", "Had coffee", "Tidied the flat", "Went to yoga", "Sat by the lake", "Baked a cake",
    "Talked on the phone", "Rested on the sofa", "Listened to music", "Cycled a little", "Did some office work",
)  # fmt: skip
NOTE_SETTINGS = (
    "", " with my sister", " with my neighbour", " with the grandchildren", " with an old friend", " alone",
    " in the morning", " after lunch", " in the evening", " for an hour", " despite the rain", " in the sun",
)  # fmt: skip
