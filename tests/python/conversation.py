"""Holds a conversation through the proxy with the official client: conversation.py URL TOKEN."""

import sys

import openai

url, token = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key=token)
(model,) = (entry.id for entry in client.models.list())
assert client.models.retrieve(model).id == "support"
history = [{"role": "developer", "content": "Escalate to ops@example.com."}]


def ask(content, **options):
    history.append({"role": "user", "content": content})
    completion = client.chat.completions.create(model=model, messages=history, **options)
    assert completion.choices[0].finish_reason == "stop"
    history.append(completion.choices[0].message)
    return completion.choices[0].message.content


def ask_streamed(content):
    history.append({"role": "user", "content": content})
    usage = {"include_usage": True}
    *chunks, totals = client.chat.completions.create(
        model=model, messages=history, stream=True, stream_options=usage
    )
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert (totals.choices, totals.usage.total_tokens) == ([], 13)
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    history.append({"role": "assistant", "content": text})
    return text


def refusal(error, caller, content):
    try:
        caller.chat.completions.create(model=model, messages=[{"role": "user", "content": content}])
    except error as raised:
        return raised
    raise AssertionError(f"no {error.__name__}")


assert ask("What did 13800138000 order?") == "Zhang Wei ordered A-1001."
assert ask_streamed("And the email?") == "Zhang Wei has wei@example.com."
history[-1] = openai.types.chat.ChatCompletionMessage(**history[-1]).model_dump()
parts = [{"type": "text", "text": text} for text in ("Is Zhang Wei", "on 13800138000?")]
assert ask_streamed(parts) == "Yes, 13800138000."
del history[1:5]
assert ask("Say bye to Zhang Wei.", max_completion_tokens=50) == "Bye, Zhang Wei."

image = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
assert refusal(openai.BadRequestError, client, image).param == "messages[0].content[0].type"
stranger = client.with_options(api_key="not-a-token")
assert refusal(openai.AuthenticationError, stranger, "Hi").code == "invalid_api_key"
