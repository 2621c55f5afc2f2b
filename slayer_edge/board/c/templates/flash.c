/* An AVR or ESP8266 copies constants to RAM unless it is told not to, and then needs care to read them. */
#ifdef __AVR__
#ifdef __cplusplus
extern "C"
#endif
void *memcpy_P(void *, const void *, size_t);
#define IN_FLASH __attribute__((__progmem__))
#define COPY_FROM_FLASH memcpy_P
#define FLASH_WORD(type, x) __extension__({ \
    type word; const void *from = &(x); \
    __asm__("lpm %A0, Z+\n\tlpm %B0, Z+\n\tlpm %C0, Z+\n\tlpm %D0, Z" : "=&r"(word), "+z"(from)); \
    word; })
#elif defined(__XTENSA_CALL0_ABI__) && !defined(__ZEPHYR__) && !defined(__NuttX__) /* an ESP8266 */
/* The Arduino core and both of Espressif's SDKs leave this section in flash. Only a whole aligned
 * word can be read there, and a compiler would be free to narrow a plain read.
 */
#define IN_FLASH __attribute__((section(".irom.text"), aligned(4)))
#define COPY_FROM_FLASH copy_from_flash
#define FLASH_WORD(type, x) __extension__({ \
    type word; \
    __asm__("l32i %0, %1, 0" : "=r"(word) : "r"(&(x)), "m"(x)); \
    word; })

static void copy_from_flash(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t at = (size_t)from + i;
        unsigned around = FLASH_WORD(unsigned, *(const char *)(at - at % 4));
        ((unsigned char *)to)[i] = (unsigned char)(around >> 8 * (at % 4));
    }
}
#else
#define IN_FLASH
#define COPY_FROM_FLASH memcpy
#define FROM_FLASH(type, x) (x)
#define FLASH_WORD(type, x) (x)
#endif
#ifndef FROM_FLASH
#define FROM_FLASH(type, x) __extension__({ type copy; COPY_FROM_FLASH(&copy, &(x), sizeof copy); copy; })
#endif
#define FLASH_FLOAT(x) FLASH_WORD(float, x)
#define FLASH_LONG(x) FLASH_WORD(long, x)
