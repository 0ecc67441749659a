import json

import pytest

from multi_round.agents import View
from multi_round.errors import ReplyFailed
from multi_round.language.calls import Calls
from tests.multi_round.test_language import VIEW


@pytest.mark.slow
def test_a_local_model_s_probabilities_are_those_of_whole_forward_passes(tmp_path):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    from multi_round.language.local import LocalAgent

    words = ["?", "Flu", "Common", "cold", "Croup", ".", "answer", "cough"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="?").save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
    }
    model = LlamaForCausalLM(LlamaConfig(vocab_size=8, initializer_range=0.5, **sizes))
    model.save_pretrained(tmp_path)

    agent = LocalAgent(str(tmp_path), Calls(tmp_path / "calls", 10))
    prompt, answers = agent.tokens("A cough.", VIEW.labels)
    logs = []
    for answer in answers:
        logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 :]
        logs.append(logits.log_softmax(-1)[range(len(answer)), answer].sum().item())
    ours = json.loads(agent.reply("A cough.", VIEW.labels).text)[0]
    assert ours == pytest.approx(torch.tensor(logs).softmax(0).tolist(), rel=1e-3)
    assert len(agent.propose(VIEW, [], 2).labels) == 2
    with pytest.raises(ReplyFailed, match="too long"):
        agent.advise(View(VIEW.labels, "cough " * 3000), [], None)
