#include "worker/cli/function_help.h"

#include "worker/cli/usage.h"

void fm_help_list_functions(fm_buffer *out) {
    for (const fm_function_subject *subject = fm_function_subjects; subject->title; subject++) {
        fm_buffer_printf(out, "%s:\n", subject->title);
        for (const fm_function *function = subject->functions; function->name; function++)
            fm_buffer_printf(out, "  %s(%s)\n", function->name, function->parameters);
        fm_buffer_add_byte(out, '\n');
    }
    fm_buffer_add(
        out,
        FM_STR("`flatmill help FUNCTION` describes one, and `flatmill eval` tries it on your records.\n"));
}

void fm_help_describe_function(const fm_function *function, fm_buffer *out) {
    fm_buffer_printf(out, "%s(%s)\n\n", function->name, function->parameters);
    fm_usage_paragraphs(function->help, out);
    fm_buffer_printf(out, "\nExample:\n  %s\n\n  in:  %s\n  out: %s\n", function->example.expression,
                     function->example.record, function->example.value);
}
