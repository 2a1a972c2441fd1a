// The OpenVINO frontend "decant". docs/frontend.md says how it is used.
#include <filesystem>
#include <map>
#include <set>

#include <openvino/frontend/exception.hpp>
#include <openvino/frontend/extension/decoder_transformation.hpp>
#include <openvino/frontend/manager.hpp>

#include "reader.hpp"
#include "set_rows.hpp"

extern "C" {
#include "api/conversion.h"
}

namespace {

constexpr const char *frontend_name = "decant";

struct GgufInputModel : ov::frontend::InputModel {
    std::shared_ptr<decant_model> model;
    decant_options options{};
    std::string keep_caches;
    std::string override_kv;
    std::string warnings; // from opening
};

std::string path_of(const ov::Any &value) {
    if (value.is<std::filesystem::path>()) return value.as<std::filesystem::path>().string();
    FRONT_END_GENERAL_CHECK(value.is<std::string>(), "give the path of a GGUF file, or a map of options with a 'path'");
    return value.as<std::string>();
}

// Counted from 1, as the enums of decant.h are.
int choose(const std::string &key, const ov::Any &value, const std::vector<std::string> &words) {
    auto found = std::find(words.begin(), words.end(), value.as<std::string>());
    FRONT_END_GENERAL_CHECK(found != words.end(), "option '", key, "' is one of ", ov::Any(words).as<std::string>());
    return static_cast<int>(found - words.begin()) + 1;
}

// Through text, so that the caller may give any type of number.
template <typename Number> Number number_of(const ov::Any &value) {
    return ov::Any(value.as<std::string>()).as<Number>();
}

// Returns whether the key is one of RoPE's.
bool set_rope_option(decant_options &options, const std::string &key, const ov::Any &value) {
    using Reals = std::map<std::string, float *>;
    const Reals scales = {{"rope_freq_base", &options.rope_freq_base},
                          {"rope_freq_scale", &options.rope_freq_scale},
                          {"rope_scale", &options.rope_scale}};
    const Reals yarn = {{"yarn_ext_factor", &options.yarn_ext_factor},
                        {"yarn_attn_factor", &options.yarn_attn_factor},
                        {"yarn_beta_fast", &options.yarn_beta_fast},
                        {"yarn_beta_slow", &options.yarn_beta_slow}};
    if (key == "rope_scaling") {
        options.rope_scaling = static_cast<decant_rope_scaling>(choose(key, value, {"none", "linear", "yarn"}));
    } else if (key == "yarn_orig_ctx") {
        options.yarn_orig_ctx = number_of<int32_t>(value);
    } else if (scales.count(key)) {
        *scales.at(key) = number_of<float>(value);
    } else if (yarn.count(key)) {
        float number = number_of<float>(value);
        *yarn.at(key) = number == 0 ? DECANT_YARN_ZERO : number;
    } else {
        return false;
    }
    return true;
}

void set_option(GgufInputModel &input, const std::string &key, const ov::Any &value) {
    if (set_rope_option(input.options, key, value)) return;
    if (key == "form")
        input.options.form = static_cast<decant_form>(choose(key, value, {"stateless", "stateful", "genai"}));
    else if (key == "weights")
        input.options.weights = static_cast<decant_weights>(choose(key, value, {"packed", "portable"}));
    else if (key == "pooling")
        input.options.pooling =
            static_cast<decant_pooling>(choose(key, value, {"none", "mean", "cls", "last", "rank"}));
    else if (key == "exact")
        input.options.exact = value.as<bool>();
    else if (key == "context_length")
        input.options.context_length = number_of<int32_t>(value);
    else if (key == "keep_caches")
        input.keep_caches = value.as<std::string>();
    else if (key == "override_kv")
        input.override_kv = value.as<std::string>();
    else
        FRONT_END_GENERAL_CHECK(key == "path", "unknown option '", key,
                                "'; there are path, form, weights, pooling, exact, context_length, keep_caches, "
                                "override_kv, and the fields of decant_options that start with rope_ or yarn_");
}

// No exception may cross the library, so a warning for which there is no memory is dropped.
void add_line(void *lines, const char *text) noexcept {
    try {
        *static_cast<std::string *>(lines) += std::string(text) + "\n";
    } catch (const std::bad_alloc &) {
    }
}

void open_model(GgufInputModel &input, const std::string &path) {
    decant_options options{};
    options.size = sizeof options;
    options.override_kv = input.override_kv.c_str();
    options.user = &input.warnings;
    options.notice = add_line;
    decant_error err{};
    input.model.reset(decant_model_open_with(path.c_str(), &options, &err), decant_model_close);
    FRONT_END_GENERAL_CHECK(input.model, err.message);
}

std::shared_ptr<ov::Model> read(const GgufInputModel &input, decant_form form, const std::string &keep_caches,
                                bool keep_writes) {
    decant_options options = input.options;
    options.size = sizeof options;
    options.form = form;
    options.keep_caches = keep_caches.c_str();
    std::string warnings = input.warnings;
    options.user = &warnings;
    options.notice = add_line;
    decant_error err{};
    std::shared_ptr<Conversion> conversion(conversion_create(input.model.get(), &options, keep_writes, &err),
                                           [model = input.model](Conversion *done) { conversion_destroy(done); });
    FRONT_END_GENERAL_CHECK(conversion, err.message);
    ov::Core core;
    core.add_extension(ov::OpExtension<decant::SetRows>());
    auto model = decant::read_document(core, *conversion_document(conversion.get()), conversion);
    if (!warnings.empty()) model->set_rt_info(warnings, "decant_warnings");
    return model;
}

class FrontEnd : public ov::frontend::FrontEnd {
public:
    std::string get_name() const override { return frontend_name; }

    // Other kinds are no error: once imported, openvino_tokenizers hands its own to every frontend.
    void add_extension(const std::shared_ptr<ov::Extension> &extension) override {
        auto pass = ov::as_type_ptr<ov::frontend::DecoderTransformationExtension>(extension);
        if (pass) passes_.push_back(pass);
    }

    std::shared_ptr<ov::Model> convert(const ov::frontend::InputModel::Ptr &loaded) const override {
        auto input = std::dynamic_pointer_cast<GgufInputModel>(loaded);
        FRONT_END_GENERAL_CHECK(input, "the model was loaded by another frontend");
        std::string kept = input->keep_caches;
        if (!passes_.empty() && input->options.form > DECANT_FORM_STATELESS) {
            for (const std::string &cache : taken_over(*input))
                kept += (kept.empty() ? "" : ",") + cache;
        }
        auto model = read(*input, input->options.form, kept, !passes_.empty());
        run_passes(model);
        decant::lower_cache_writes(*model);
        return model;
    }

protected:
    bool supported_impl(const std::vector<ov::Any> &) const override { return false; }

    ov::frontend::InputModel::Ptr load_impl(const std::vector<ov::Any> &arguments) const override {
        ov::Any path = arguments.empty() ? ov::Any() : arguments[0];
        auto input = std::make_shared<GgufInputModel>();
        if (path.is<ov::AnyMap>()) {
            ov::AnyMap options = path.as<ov::AnyMap>();
            for (const auto &[key, value] : options)
                set_option(*input, key, value);
            path = options["path"];
        }
        open_model(*input, path_of(path));
        return input;
    }

private:
    void run_passes(const std::shared_ptr<ov::Model> &model) const {
        ov::pass::Manager manager;
        for (const auto &pass : passes_)
            pass->register_pass(manager);
        manager.run_passes(model);
    }

    // Make-stateful works on libdecant's graph, which the caller's passes cannot. So they first run on a stateless
    // model that is thrown away, to show which caches it must leave to them.
    std::set<std::string> taken_over(const GgufInputModel &input) const {
        auto trial = read(input, DECANT_FORM_STATELESS, "", true);
        std::set<std::string> caches;
        for (const auto &write : decant::cache_writes(*trial))
            caches.insert(write->cache());
        run_passes(trial);
        for (const auto &write : decant::cache_writes(*trial))
            caches.erase(write->cache());
        return caches;
    }

    std::vector<ov::frontend::DecoderTransformationExtension::Ptr> passes_;
};

} // namespace

extern "C" DECANT_API ov::frontend::FrontEndVersion get_api_version() { return OV_FRONTEND_API_VERSION; }

extern "C" DECANT_API void *get_front_end_data() {
    return new ov::frontend::FrontEndPluginInfo{frontend_name, [] { return std::make_shared<FrontEnd>(); }};
}
