"""Loaded layers give the original's outputs. The originals are tiny real models, made here."""

import pytest
import torch
import transformers
from support import recipe
from tokenizers import pre_tokenizers

from msdf import Bot, InputError
from msdf.training.run import train
from msdf.training.start import Start

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##ing", *"你好我喜欢爬山abc"]
BYTES = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<|endoftext|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
BERT_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}


def tokenizer(family):
    if family == "bert":
        return transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)})
    kind = transformers.GPT2Tokenizer if family == "gpt2" else transformers.RobertaTokenizer
    return kind(vocab={token: index for index, token in enumerate(BYTES)}, merges=[])


def original(family, folder, with_tokenizer=True):
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 4} if family == "gpt2" else BERT_SIZES
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(family, vocab_size=300, **sizes)
    ).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    if with_tokenizer:
        tokenizer(family).save_pretrained(folder)
    return model


@pytest.mark.parametrize(
    ("family", "words"), [("gpt2", "gpt2"), ("bert", "bert"), ("roberta", "roberta"), ("gpt2", "bert")]
)
@torch.no_grad()
def test_loaded_layers_give_the_originals_outputs(family, words, tmp_path):
    model = original(family, tmp_path / "weights", with_tokenizer=False)
    tokenizer(words).save_pretrained(tmp_path / "words")
    pretrained = {"generator": str(tmp_path / "weights"), "tokenizer": str(tmp_path / "words")}
    settings = {"masks": "causal" if family == "gpt2" else "full"}
    start = Start(recipe(tmp_path / "out", generator=settings, pretrained=pretrained))
    network = start.generator(start.tokenizer)
    text = "你好我喜欢爬山"
    expected = model(torch.tensor([tokenizer(words).encode(text, add_special_tokens=False)])).last_hidden_state
    ids = torch.tensor([network.tokenizer.encode(text)])
    generator = network.module.eval()
    encoded = generator.encode("history", ids, torch.zeros_like(ids), torch.tensor(True))
    torch.testing.assert_close(encoded, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(
        generator.decoder.state_dict()["blocks.1.ffn.2.weight"], generator.encoder("history").blocks[1].ffn[2].weight
    )
    assert not generator.decoder.blocks[0].fusion.out.weight.any()
    odd = "Élan “GT”… 🍵 [SEP]<s>"
    assert network.tokenizer.decode(network.tokenizer.encode(odd)) == odd


def test_a_gpt2_generator_and_a_roberta_selector_train_and_reply(tmp_path):
    original("gpt2", tmp_path / "gpt2")
    original("roberta", tmp_path / "roberta")
    stages = [{"network": network, "train": ["dialogs.jsonl"], "steps": 1} for network in ("generator", "selector")]
    pretrained = {"generator": str(tmp_path / "gpt2"), "selector": str(tmp_path / "roberta")}
    bot = Bot.load(train(recipe(tmp_path / "out", generator={}, pretrained=pretrained, stages=stages)))
    assert (bot.folder.generator.config.norm, bot.folder.selector.config.norm) == ("pre", "post")
    assert bot.chat(seed=0, pool=2).say("你好").candidates


def test_another_family_is_refused_by_name(tmp_path):
    transformers.T5Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is a t5 model"):
        Start(recipe(tmp_path / "out", generator={}, pretrained={"generator": str(tmp_path)}))


def test_pickled_weights_are_not_read(tmp_path):
    torch.save(original("bert", tmp_path / "bert").state_dict(), tmp_path / "bert" / "pytorch_model.bin")
    (tmp_path / "bert" / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        train(recipe(tmp_path / "out", generator={}, pretrained={"generator": str(tmp_path / "bert")}))


def test_a_size_that_the_weights_dont_have_names_its_key(tmp_path):
    original("bert", tmp_path)
    with pytest.raises(InputError, match=r"generator\.dim: .* needs 32"):
        Start(recipe(tmp_path / "out", pretrained={"generator": str(tmp_path)}))
