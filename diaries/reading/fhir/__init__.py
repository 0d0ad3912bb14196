"""FHIR R4 becomes the record. Its types are taken as they are given, and nothing is guessed from spelling.

files -> resources (`shapes`) -> `statements`, one for each resource that still stands
      -> `questions`, which find or name their measure -> `values`, in the measure's unit -> `reader`
"""
