// The least that any tokenizer must do: look at each byte and find where words start.
#include <cstddef>

extern "C" size_t count_words(const unsigned char* bytes, size_t size, const unsigned char* is_letter) {
    size_t words = 0;
    unsigned char previous = 0;
    for (size_t i = 0; i < size; ++i) {
        const unsigned char current = is_letter[bytes[i]];
        words += current > previous;
        previous = current;
    }
    return words;
}
