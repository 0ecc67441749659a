import json

import pytest

from multi_round.agents import View
from multi_round.errors import ReplyFailed
from multi_round.language.calls import Calls
from tests.multi_round.test_language import VIEW

TEXT = "A cough. " * 5
SIZES = {
    "vocab_size": 8,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    "initializer_range": 0.5,
}
WINDOW = {"sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]}
LINEAR_HEADS = {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
ARCHITECTURES = {
    "llama": {},
    "gemma3_text": WINDOW,
    "gpt_oss": WINDOW | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "qwen3_5_text": LINEAR_HEADS | {"layer_types": ["linear_attention", "full_attention"]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_local_model_s_probabilities_are_those_of_whole_forward_passes(tmp_path, kind):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    from multi_round.language.local import LocalAgent

    words = ["?", "Flu", "Common", "cold", "Croup", ".", "answer", "cough"]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="?").save_pretrained(tmp_path)
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind])
    model = AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path)

    agent = LocalAgent(str(tmp_path), Calls(tmp_path / "calls", 10))
    prompt, answers = agent.tokens(TEXT, VIEW.labels)
    logs = []
    for answer in answers:
        logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 :]
        logs.append(logits.log_softmax(-1)[range(len(answer)), answer].sum().item())
    ours = json.loads(agent.reply(TEXT, VIEW.labels).text)[0]
    assert ours == pytest.approx(torch.tensor(logs).softmax(0).tolist(), rel=1e-3)
    assert len(agent.propose(VIEW, [], 2).labels) == 2
    with pytest.raises(ReplyFailed, match="too long"):
        agent.advise(View(VIEW.labels, "cough " * 3000), [], None)
