"""Raw recordings of Sound Metrics imaging sonars."""
