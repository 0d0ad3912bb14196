<?xml version="1.0" encoding="utf-8"?>
<knowledge-base source="Model-written for the demo. Not clinically validated.">
  <cause name="infection" prior="0.35">
    <symptom name="fever" condition="symptom_fever > 0" frequency="0.85" specificity="4">
      <property name="marked" condition="symptom_fever >= 50" frequency="0.6" specificity="4"/>
      <property name="for a second day" condition="days(symptom_fever > 0, 3) >= 2" frequency="0.6" specificity="3"/>
    </symptom>
    <symptom name="chills" condition="symptom_chills > 0" frequency="0.55" specificity="4">
      <property name="shaking" condition="symptom_chills >= 50" frequency="0.45" specificity="5"/>
    </symptom>
    <symptom name="cough" condition="symptom_cough > 0" frequency="0.3" specificity="1"/>
    <symptom name="sore throat" condition="symptom_sore_throat > 0" frequency="0.25" specificity="3"/>
    <symptom name="burning urination" condition="symptom_burning_urination > 0" frequency="0.15" specificity="4"/>
    <susceptibility condition='primary_tumor = "lymphoma"' factor="1.8"/>
    <susceptibility condition="age >= 70" factor="1.3"/>
  </cause>
  <cause name="drug side effect" prior="0.3">
    <symptom name="nausea" condition="symptom_nausea > 0" frequency="0.7" specificity="2">
      <property name="worsening" condition="rising(symptom_nausea, 3)" frequency="0.45" specificity="2"/>
    </symptom>
    <symptom name="vomiting" condition="symptom_vomiting > 0" frequency="0.55" specificity="3">
      <property name="marked" condition="symptom_vomiting >= 50" frequency="0.55" specificity="4"/>
    </symptom>
    <symptom name="diarrhoea" condition="symptom_diarrhoea > 0" frequency="0.5" specificity="3">
      <property name="marked" condition="symptom_diarrhoea >= 50" frequency="0.5" specificity="4"/>
    </symptom>
    <symptom name="mouth sores" condition="symptom_mouth_sores > 0" frequency="0.3" specificity="4"/>
    <susceptibility condition="days(reported(drug_irinotecan), 14) >= 1" factor="2"/>
    <susceptibility condition='sex = "female"' factor="1.2"/>
  </cause>
  <cause name="lung" prior="0.15">
    <symptom name="cough" condition="symptom_cough > 0" frequency="0.7" specificity="3">
      <property name="marked" condition="symptom_cough >= 50" frequency="0.55" specificity="4"/>
      <property name="worsening" condition="rising(symptom_cough, 3)" frequency="0.5" specificity="3"/>
    </symptom>
    <symptom name="breathlessness" condition='symptom_breathlessness > 0 or note has "short of breath"' frequency="0.8" specificity="3"/>
    <symptom name="chest pain" condition="symptom_chest_pain > 0" frequency="0.3" specificity="2"/>
    <symptom name="fever" condition="symptom_fever > 0" frequency="0.25" specificity="0"/>
    <susceptibility condition='primary_tumor = "lung"' factor="2.5"/>
  </cause>
  <cause name="heart" prior="0.1">
    <symptom name="leg swelling" condition="symptom_leg_swelling > 0" frequency="0.6" specificity="4">
      <property name="for a second day" condition="days(symptom_leg_swelling > 0, 3) >= 2" frequency="0.7" specificity="3"/>
    </symptom>
    <symptom name="breathlessness" condition='symptom_breathlessness > 0 or note has "short of breath"' frequency="0.65" specificity="2"/>
    <symptom name="palpitations" condition="symptom_palpitations > 0" frequency="0.4" specificity="4"/>
    <symptom name="chest pain" condition="symptom_chest_pain > 0" frequency="0.35" specificity="3"/>
    <susceptibility condition="age >= 70" factor="2"/>
    <susceptibility condition="days(reported(drug_epirubicin) or reported(drug_trastuzumab), 21) >= 1" factor="2"/>
  </cause>
  <cause name="kidney" prior="0.1">
    <symptom name="little urine" condition="symptom_low_urine_output > 0" frequency="0.65" specificity="5">
      <property name="marked" condition="symptom_low_urine_output >= 50" frequency="0.45" specificity="5"/>
    </symptom>
    <symptom name="leg swelling" condition="symptom_leg_swelling > 0" frequency="0.35" specificity="2"/>
    <symptom name="nausea" condition="symptom_nausea > 0" frequency="0.45" specificity="1"/>
    <symptom name="confusion" condition="symptom_confusion > 0" frequency="0.2" specificity="2"/>
    <susceptibility condition="days(reported(drug_cisplatin), 14) >= 1" factor="3"/>
  </cause>
</knowledge-base>
