"""Either side of a dialogue, played by a causal language model from Hugging Face.

Small models write poor JSON, so none is asked for. A label's probability is that of the model's
replying with its name.
"""

import json
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from multi_round.agents import Advice, Proposal, Round, View
from multi_round.errors import CollaborationError, ReplyFailed
from multi_round.language import prompts
from multi_round.language.calls import Calls, Reply

MESSAGE_TOKENS = 40
REQUEST = "Reply with the most likely answer, and then one sentence on why."


class LocalAgent:
    def __init__(self, model: str, calls: Calls) -> None:
        self.name, self._calls = f"{model}, run locally", calls
        device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            self._model: Any = AutoModelForCausalLM.from_pretrained(
                model, dtype="auto" if device == "cuda" else torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise CollaborationError(
                f'"{model}" can\'t be loaded. Give the name or the folder of a causal language '
                f"model, or the address of a server that has it. {str(error).splitlines()[0]}"
            ) from None
        self._model.to(device)

    def propose(self, view: View, rounds: Sequence[Round], size: int) -> Proposal:
        advice = self._ask(prompts.HUMAN_ROLE, view, prompts.situation(view, rounds))
        labels = frozenset(sorted(view.labels, key=lambda y: -advice.probabilities[y])[:size])
        is_settled = bool(rounds) and labels == rounds[-1].proposal.labels
        return Proposal(labels, advice.message, is_settled)

    def advise(self, view: View, rounds: Sequence[Round], proposal: Proposal | None) -> Advice:
        return self._ask(prompts.AI_ROLE, view, prompts.situation(view, rounds, proposal))

    def _ask(self, role: str, view: View, situation: str) -> Advice:
        text, names = f"{role}\n\n{situation}\n\n{REQUEST}", [str(y) for y in view.labels]
        reply = self._calls.reply(self.name, text, partial(self.reply, text, names))
        if reply.problem:
            raise ReplyFailed(f"{self.name}: {reply.problem}")
        probabilities, message = json.loads(reply.text)
        return Advice(dict(zip(view.labels, probabilities, strict=True)), message)

    def tokens(self, text: str, names: Sequence[str]) -> tuple[list[int], list[list[int]]]:
        """Return the tokens of the prompt and of each answer. A full stop tells 1 from 12."""
        tokenizer = self._tokenizer
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": text}]
            text = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        encode = partial(tokenizer.encode, add_special_tokens=False)
        opening = "The answer is" if tokenizer.chat_template else "\nThe answer is"
        return encode(text + opening), [encode(f" {name}.") for name in names]

    @torch.inference_mode()
    def reply(self, text: str, names: Sequence[str]) -> Reply:
        model, (prompt, answers) = self._model, self.tokens(text, names)
        needed = len(prompt) + max(map(len, answers)) + MESSAGE_TOKENS
        if needed > getattr(model.config, "max_position_embeddings", needed):
            return Reply(problem="The dialogue is too long for this model.")

        def batch(tokens: list[int]) -> torch.Tensor:
            return torch.tensor([tokens], device=model.device)

        # The prompt is read once. Each answer is scored on a copy of its cache, because a sliding
        # window or a recurrent layer can't be wound back.
        cache = model(batch(prompt[:-1]), use_cache=True, logits_to_keep=1).past_key_values
        scores = []
        for answer in answers:
            tokens = batch(prompt[-1:] + answer[:-1])
            logits = model(tokens, past_key_values=deepcopy(cache), use_cache=True).logits[0]
            scores.append(logits.float().log_softmax(-1)[range(len(answer)), answer].sum())
        probabilities = torch.stack(scores).double().softmax(0)
        answered = batch(prompt + answers[int(probabilities.argmax())])
        more = model.generate(
            answered,
            attention_mask=torch.ones_like(answered),
            past_key_values=cache,
            max_new_tokens=MESSAGE_TOKENS,
            do_sample=False,
            pad_token_id=self._tokenizer.eos_token_id,
        )[0, answered.shape[1] :]
        message = prompts.one_line(self._tokenizer.decode(more, skip_special_tokens=True))
        return Reply(json.dumps([probabilities.tolist(), message]), "", len(prompt), len(more))
