def no_features_message(s): return ""
