/* An AVR copies constants to RAM unless it is told not to, and then needs a call to read them. */
#ifdef __AVR__
#ifdef __cplusplus
extern "C"
#endif
void *memcpy_P(void *, const void *, size_t);
#define IN_FLASH __attribute__((__progmem__))
#define COPY_FROM_FLASH memcpy_P
#define FROM_FLASH(type, x) __extension__({ type copy; memcpy_P(&copy, &(x), sizeof copy); copy; })
#define FLASH_WORD(type, x) __extension__({ \
    type word; const void *from = &(x); \
    __asm__("lpm %A0, Z+\n\tlpm %B0, Z+\n\tlpm %C0, Z+\n\tlpm %D0, Z" : "=&r"(word), "+z"(from)); \
    word; })
#else
#define IN_FLASH
#define COPY_FROM_FLASH memcpy
#define FROM_FLASH(type, x) (x)
#define FLASH_WORD(type, x) (x)
#endif
#define FLASH_FLOAT(x) FLASH_WORD(float, x)
#define FLASH_LONG(x) FLASH_WORD(long, x)
