"""The two calls that LiteLLM makes to Presidio, in one application for gunicorn.

Presidio's own servers come only as container images. This one calls the same engines with their
defaults, and saves the peer a second set of processes.
"""

import json

from flask import Flask, Response, request
from presidio_analyzer import AnalyzerEngine
from presidio_anonymizer import AnonymizerEngine
from presidio_anonymizer.services.app_entities_convertor import AppEntitiesConvertor

app = Flask(__name__)
analyzer, anonymizer = AnalyzerEngine(), AnonymizerEngine()
# What is loaded on first use is then shared by the workers.
analyzer.analyze("Ana Ruiz, ana@example.com, 212-555-0187", language="en")


@app.post("/analyze")
def analyze() -> Response:
    asked = request.get_json()
    found = analyzer.analyze(asked["text"], asked["language"], asked.get("entities"))
    fields = ("entity_type", "start", "end", "score")
    spans = [{field: getattr(span, field) for field in fields} for span in found]
    return Response(json.dumps(spans), mimetype="application/json")


@app.post("/anonymize")
def anonymize() -> Response:
    asked = request.get_json()
    spans = AppEntitiesConvertor.analyzer_results_from_json(asked["analyzer_results"])
    masked = anonymizer.anonymize(asked["text"], spans)
    return Response(masked.to_json(), mimetype="application/json")
