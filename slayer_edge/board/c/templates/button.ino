void say(const __FlashStringHelper *text, const char *name) {
  Serial.print(text);
  print_name(name);
  Serial.println();
}

// The first that has no class yet, or NONE.
int next_state() {
  for (int i = 0; i < (int)(sizeof STATES / sizeof *STATES); i++) {
    bool is_taught = false;
    for (int c = 1; c < SLAYER_SLOTS; c++) {
      const char *name = slayer_class(&node, c);
      is_taught |= name && !strcmp(name, STATES[i]);
    }
    if (!is_taught) {
      return i;
    }
  }
  return NONE;
}

void ask_for_next() {
  lesson = NONE;
  if (next_state() != NONE) {
    say(F("# press the button while the machine is "), STATES[next_state()]);
  }
}

void drop_lesson() {
  slayer_forget(&node, STATES[lesson]);
  ask_for_next();
}

// Once for each press, so that a button which is still held starts no second lesson.
bool is_pressed() {
  static bool is_down = true;
  bool was_down = is_down;
  is_down = digitalRead(BUTTON) == LOW;
  if (was_down && !is_down) {
    delay(50); // its contacts bounce
  }
  return is_down && !was_down;
}

// Call it after each answer. The button must be down at that moment.
void follow_lessons() {
  bool starts = is_pressed() || is_made_up;
  if (lesson == NONE) {
    if (starts && (lesson = next_state()) != NONE) {
      say(F("# teaching "), STATES[lesson]);
    }
  } else if (slayer_status(&node) != SLAYER_OK) {
    say(F("# error: no room, or too long a name, for "), STATES[lesson]);
    drop_lesson();
  } else if (slayer_lesson(&node) == SLAYER_ALIKE) {
    Serial.print(F("# error: cannot tell "));
    print_name(STATES[lesson]);
    say(F(" from "), slayer_alike(&node));
    drop_lesson();
  } else if (slayer_lesson(&node) != SLAYER_NEEDS_MORE) {
    say(F("# taught "), STATES[lesson]);
    save();
    ask_for_next();
  }
}

