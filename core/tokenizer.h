// Splits text into UTF-8 tokens. What each character means is not decided here: a callback
// describes it the first time it is met, and a table remembers the answer.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "vocabulary.h"

namespace guileless {

struct Text {
    // `tokens` is text that the caller has split already: UTF-8 tokens between 0xFF bytes.
    enum Form : uint8_t { utf8, ucs1, ucs2, ucs4, tokens };
    const void* data;
    size_t size;  // in code units
    Form form;

    size_t characters() const {
        if (form != utf8) return size;
        const auto* bytes = static_cast<const uint8_t*>(data);
        uint32_t continuing = 0;
        for (size_t at = 0; at < size; ++at) continuing += (bytes[at] & 0xC0) == 0x80;
        return size - continuing;
    }
};

enum class Kind : uint8_t {
    space,   // ends a token
    letter,  // continues a run of letters
    single,  // a token by itself
    mark,    // joins the token before it
};

// What a character turns into; nothing at all where that depends on its neighbours.
using Description = std::optional<std::vector<std::pair<std::string, Kind>>>;

class CharacterTable {
public:
    // Packed in 8 bytes so that threads can share the table without a lock.
    struct Rule {
        enum Action : uint8_t { undescribed, emit, expand, needs_context };
        uint32_t payload;  // emit: the UTF-8 bytes; expand: where its rules start in the pool
        uint8_t size;      // bytes emitted, or rules expanded to
        Action action;
        uint8_t opens;    // 1 if it starts a token, unless it joins one
        uint8_t joining;  // low 4 bits: the states it joins in; high 4: the state it opens
    };

    explicit CharacterTable(std::function<Description(uint32_t)> describe)
        : describe_(std::move(describe)),
          rules_(static_cast<std::atomic<uint64_t>*>(std::calloc(code_points, 8)), std::free),
          pool_(pool_size) {
        if (!rules_) throw std::bad_alloc();
    }

    const std::atomic<uint64_t>* rules() const { return rules_.get(); }
    const Rule* expansion(Rule rule) const { return &pool_[rule.payload]; }

    static Rule unpack(uint64_t bits) {
        return {uint32_t(bits), uint8_t(bits >> 32), Rule::Action(uint8_t(bits >> 40)),
                uint8_t(bits >> 48), uint8_t(bits >> 56)};
    }

    Rule learn(uint32_t code_point) {
        const Description description = describe_(code_point);
        Rule rule{0, 0, Rule::needs_context, 0, 0};
        if (description && description->size() == 1) {
            rule = emitting(description->front());
        } else if (description) {
            const size_t start = pooled_.fetch_add(description->size());
            if (start + description->size() <= pool_size) {
                std::transform(description->begin(), description->end(), &pool_[start], emitting);
                rule = {uint32_t(start), uint8_t(description->size()), Rule::expand, 0, 0};
            }
        }
        uint64_t bits;
        std::memcpy(&bits, &rule, 8);
        rules_.get()[code_point].store(bits, std::memory_order_release);
        return rule;
    }

    static constexpr uint32_t code_points = 0x110000;
    static constexpr uint8_t in_letters = 1, in_single = 2;

private:
    static Rule emitting(const std::pair<std::string, Kind>& character) {
        const auto& [bytes, kind] = character;
        Rule rule{0, 0, Rule::emit, 0, 0};
        if (kind == Kind::space) return rule;
        rule.size = uint8_t(std::min<size_t>(bytes.size(), 4));
        std::memcpy(&rule.payload, bytes.data(), rule.size);
        rule.opens = 1;
        if (kind == Kind::letter) rule.joining = in_letters | in_letters << 4;
        if (kind == Kind::single) rule.joining = in_single << 4;
        if (kind == Kind::mark) rule.joining = in_letters | in_single | in_single << 4;
        return rule;
    }

    static constexpr size_t pool_size = 1 << 16;
    std::function<Description(uint32_t)> describe_;
    std::unique_ptr<std::atomic<uint64_t>, void (*)(void*)> rules_;
    Array<Rule> pool_;
    std::atomic<size_t> pooled_{0};
};

// One text's tokens, end to end: token i is bytes [starts[i], starts[i + 1]).
struct Tokens {
    Array<char> bytes;
    Array<uint32_t> starts;
    size_t size = 0;

    Word word(size_t i) const { return Word(&bytes[starts[i]], starts[i + 1] - starts[i]); }

    void make_room(size_t used_bytes, size_t used_tokens, size_t characters) {
        const size_t byte_room = used_bytes + 4 * characters + Word::slack;
        if (bytes.size() < byte_room) bytes.resize(byte_room);
        if (starts.size() <= used_tokens + characters) starts.resize(used_tokens + characters + 1);
    }
};

class Tokenizer {
public:
    // `raw` describes characters as they come. A text with one that depends on its neighbours is
    // put through `normalise` whole, and then `normalised` describes its characters.
    Tokenizer(std::function<Description(uint32_t)> raw,
              std::function<Description(uint32_t)> normalised,
              std::function<std::string(const Text&)> normalise)
        : raw_(std::move(raw)),
          normalised_(std::move(normalised)),
          normalise_(std::move(normalise)) {}

    void split(const Text& text, Tokens& tokens) {
        if (scan(text, raw_, tokens)) return;
        const std::string normal = normalise_(text);
        scan({normal.data(), normal.size(), Text::utf8}, normalised_, tokens);
    }

private:
    using Rule = CharacterTable::Rule;

    static bool scan(const Text& text, CharacterTable& table, Tokens& tokens) {
        switch (text.form) {
            case Text::utf8:
                return scan<uint8_t, true>(text, table, tokens);
            case Text::ucs1:
                return scan<uint8_t, false>(text, table, tokens);
            case Text::ucs2:
                return scan<uint16_t, false>(text, table, tokens);
            case Text::ucs4:
                return scan<uint32_t, false>(text, table, tokens);
            default:
                return take_as_split(text, tokens);
        }
    }

    // Every character writes its bytes and a token start, and only the counters say whether they
    // stay: a branch at each word boundary would be mispredicted half the time.
    template <class Unit, bool is_utf8>
    static bool scan(const Text& text, CharacterTable& table, Tokens& tokens) {
        const Unit* at = static_cast<const Unit*>(text.data);
        const Unit* const end = at + text.size;
        const std::atomic<uint64_t>* const rules = table.rules();
        tokens.make_room(0, 0, text.size);
        char* bytes = tokens.bytes.data();
        uint32_t* starts = tokens.starts.data();
        size_t used = 0, count = 0;
        unsigned state = 0;
        auto emit = [&](Rule rule) {
            const unsigned joined = rule.joining & state;
            std::memcpy(bytes + used, &rule.payload, 4);
            starts[count] = uint32_t(used);
            count += rule.opens & (joined == 0);
            used += rule.size;
            state = joined ? joined : rule.joining >> 4;
        };
        while (at < end) {
            uint32_t code_point = *at++;
            if constexpr (is_utf8)
                if (code_point >= 0x80) code_point = finish_utf8(code_point, at, end);
            Rule rule = CharacterTable::unpack(rules[code_point].load(std::memory_order_acquire));
            if (rule.action != Rule::emit) {
                if (rule.action == Rule::undescribed) rule = table.learn(code_point);
                if (rule.action == Rule::needs_context) return false;
                if (rule.action == Rule::expand) {
                    tokens.make_room(used, count, size_t(end - at) + rule.size);
                    bytes = tokens.bytes.data();
                    starts = tokens.starts.data();
                    for (size_t i = 0; i < rule.size; ++i) emit(table.expansion(rule)[i]);
                    continue;
                }
            }
            emit(rule);
        }
        starts[count] = uint32_t(used);
        tokens.size = count;
        return true;
    }

    // Malformed input gives some character or other, never a read past the end.
    static uint32_t finish_utf8(uint32_t lead, const uint8_t*& at, const uint8_t* end) {
        const int following = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
        uint32_t code_point = lead & (0x3F >> following);
        for (int i = 0; i < following && at < end; ++i)
            code_point = code_point << 6 | (*at++ & 0x3F);
        return code_point < CharacterTable::code_points ? code_point : 0xFFFD;
    }

    static bool take_as_split(const Text& text, Tokens& tokens) {
        const auto* bytes = static_cast<const uint8_t*>(text.data);
        tokens.make_room(0, 0, text.size);
        uint32_t used = 0;
        tokens.size = 0;
        for (size_t i = 0; i < text.size; ++i) {
            if (bytes[i] == 0xFF) continue;
            if (i == 0 || bytes[i - 1] == 0xFF) tokens.starts[tokens.size++] = used;
            tokens.bytes[used++] = char(bytes[i]);
        }
        tokens.starts[tokens.size] = used;
        return true;
    }

    CharacterTable raw_, normalised_;
    std::function<std::string(const Text&)> normalise_;
};

}  // namespace guileless
